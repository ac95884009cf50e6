//! Scopes, and the access that each gives.

use std::fmt;

use serde::{Deserialize, Serialize};

const FLEET_READ: u8 = 1;
const FLEET_WORK: u8 = 1 << 1;
const FLEET_MANAGE: u8 = 1 << 2;
const PLANS_READ: u8 = 1 << 3;
const PLANS_PLAN: u8 = 1 << 4;
const PLANS_EXECUTE: u8 = 1 << 5;
const ADMIN: u8 = 1 << 6;

/// The scopes of a token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Scopes(u8);

impl Scopes {
    /// Every scope's name, in the order of their bits.
    pub const NAMES: [&str; 7] =
        ["fleet:read", "fleet:work", "fleet:manage", "plans:read", "plans:plan", "plans:execute", "admin"];
    pub const ADMIN: Self = Self(ADMIN);

    /// The scopes among `names`. Others, such as a provider's `openid`, give nothing.
    pub fn from_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let bits = names.into_iter().filter_map(|name| Self::NAMES.iter().position(|known| *known == name));
        Self(bits.fold(0, |scopes, bit| scopes | 1 << bit))
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.into_iter().enumerate().filter(move |(bit, _)| self.0 & 1 << bit != 0).map(|(_, name)| name)
    }

    pub fn allow(self, access: Access) -> bool {
        self.include_one_of(access.granted_by())
    }

    /// `admin` stands for any.
    pub fn include_one_of(self, wanted: Self) -> bool {
        self.0 & (wanted.0 | ADMIN) != 0
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().collect::<Vec<_>>().join(" "))
    }
}

impl From<String> for Scopes {
    fn from(names: String) -> Self {
        Self::from_names(names.split_whitespace())
    }
}

impl From<Scopes> for String {
    fn from(scopes: Scopes) -> Self {
        scopes.to_string()
    }
}

/// What a use case needs of its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    FleetRead,
    FleetWork,
    FleetManage,
    PlansRead,
    PlansPlan,
    PlansExecute,
    /// Either role: planner or executor.
    PlansWrite,
    /// Reading either part.
    AnyRead,
    /// Managing the fleet, or either role in a plan.
    AnyWrite,
    Admin,
}

impl Access {
    /// What to tell a client that lacks it to ask for, where either part's scope would do.
    pub fn to_ask_for(self) -> Self {
        match self {
            Self::AnyRead => Self::PlansRead,
            Self::AnyWrite => Self::PlansWrite,
            one => one,
        }
    }

    /// The scopes of which any one gives this access, narrowest first. `admin` gives all and is listed only for
    /// itself.
    pub fn granted_by(self) -> Scopes {
        Scopes(match self {
            Self::FleetRead => FLEET_READ | FLEET_WORK | FLEET_MANAGE,
            Self::FleetWork => FLEET_WORK | FLEET_MANAGE,
            Self::FleetManage => FLEET_MANAGE,
            Self::PlansRead => PLANS_READ | PLANS_PLAN | PLANS_EXECUTE,
            Self::PlansPlan => PLANS_PLAN,
            Self::PlansExecute => PLANS_EXECUTE,
            Self::PlansWrite => PLANS_PLAN | PLANS_EXECUTE,
            Self::AnyRead => Self::FleetRead.granted_by().0 | Self::PlansRead.granted_by().0,
            Self::AnyWrite => FLEET_MANAGE | PLANS_PLAN | PLANS_EXECUTE,
            Self::Admin => ADMIN,
        })
    }
}
