//! Which column or key holds what, and the values in them.

use unicode_normalization::UnicodeNormalization;

use crate::{
    base::{excerpt, trim_unseen},
    fleet::ZoneInput,
};

const NAME_CHARS: usize = 256;

/// The spellings of the id, the name, the building and whether it is active, as `fold` leaves them. Of those that a
/// file has, the first here wins.
const SPELLINGS: [&str; 4] = [
    "zoneid idzone zonecode zoneno zonenumber areaid roomid 区域id 区域编号 区域编码 id code 编号 zone",
    "zonename name displayname areaname roomname 区域名称 名称 label title zone area room 区域",
    "buildingid buildingcode buildingno bldgid 楼宇id 楼宇编号 building bldg buildingname siteid site 楼宇 楼栋",
    "isactive active isenabled enabled 是否启用 启用",
];
const YES: &str = "true t yes y 1 on x active enabled 是 启用 wahr ja vrai oui verdadero sí si";
const NO: &str = "false f no n 0 off inactive disabled 否 停用 falsch nein faux non falso";

/// Letters and digits alone, in lower case, without a remark in brackets.
pub fn fold(text: &str) -> String {
    let before_remark = text.nfkc().take_while(|c| !matches!(c, '(' | '['));
    before_remark.filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Where the id, the name, the building and the flag are among some headers.
#[derive(Clone, Copy, PartialEq)]
pub struct Columns([Option<usize>; 4]);

impl Columns {
    pub fn find<'a>(headers: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let folded: Vec<_> = headers.into_iter().map(fold).collect();
        let mut found = [None; 4];
        for (field, spellings) in SPELLINGS.iter().enumerate() {
            let free = |word| folded.iter().position(|header| header == word).filter(|at| !found.contains(&Some(*at)));
            let Some(at) = spellings.split(' ').find_map(free) else { continue };
            if folded[at + 1..].contains(&folded[at]) {
                return Err(format!("two columns are called {}. Rename or remove one.", excerpt(&folded[at])));
            }
            found[field] = Some(at);
        }
        Ok(Self(found))
    }

    pub fn has_id(&self) -> bool {
        self.0[0].is_some()
    }

    pub fn has_name(&self) -> bool {
        self.0[1].is_some()
    }

    pub fn uses(&self, column: usize) -> bool {
        self.0.contains(&Some(column))
    }

    /// Reads one zone. With no column for its name, that is its id.
    pub fn zone(&self, cell: impl Fn(usize) -> Result<String, String>) -> Result<ZoneInput, String> {
        let [id, name, building, active] = self.0.map(|at| at.map_or(Ok(String::new()), &cell).map(|text| tidy(&text)));
        let id = id?;
        let name = if self.has_name() { name?.split_whitespace().collect::<Vec<_>>().join(" ") } else { id.clone() };
        let zone_id = read_id("zone_id", &id)?.ok_or("zone_id is empty. Give each zone an id, or remove the row.")?;
        match name.chars().count() {
            0 => return Err(format!("{} has no name. Give it one, or remove the row.", excerpt(&id))),
            1..=NAME_CHARS => {}
            count => return Err(format!("the name has {count} characters. Use at most {NAME_CHARS}.")),
        }
        Ok(ZoneInput {
            zone_id,
            name,
            building_id: read_id("building_id", &building?)?,
            is_active: read_flag(&active?)?,
        })
    }
}

/// Without what cannot be seen, and with accents composed as keyboards type them.
fn tidy(text: &str) -> String {
    trim_unseen(text).nfc().collect()
}

fn read_id<T: std::str::FromStr<Err: std::fmt::Display>>(field: &str, text: &str) -> Result<Option<T>, String> {
    if text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok() {
        let id = excerpt(text);
        return Err(format!("{field} {id} is a number that a spreadsheet has rounded. Format the column as text."));
    }
    (!text.is_empty()).then(|| text.parse().map_err(|problem| format!("{field}: {problem}"))).transpose()
}

fn read_flag(text: &str) -> Result<Option<bool>, String> {
    let word = text.to_lowercase();
    let is_in = |words: &str| words.split(' ').any(|known| known == word.trim_end_matches(".0"));
    match text {
        "" => Ok(None),
        _ if is_in(YES) => Ok(Some(true)),
        _ if is_in(NO) => Ok(Some(false)),
        _ => Err(format!("is_active is {}. Use yes or no.", excerpt(text))),
    }
}
