//! Where a tenant may have the service connect: to the public internet, and to the hosts that the operator names.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::{Arc, LazyLock},
};

use ipnet::IpNet;
use url::{Host, Url};

/// IANA's special-purpose ranges that are not globally reachable, multicast, and Azure's address for its own host.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 \
                  192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
                  224.0.0.0/3 ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1";
    ranges.split_whitespace().map(|range| range.parse().expect("it is a range")).collect()
});

fn is_public(address: IpAddr) -> bool {
    let address = match address {
        // Behind NAT64, it stands for the IPv4 address at its end.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from(v6.to_bits() as u32).into()
        }
        other => other.to_canonical(),
    };
    !NOT_PUBLIC.iter().any(|range| range.contains(&address))
}

#[derive(Clone)]
pub(super) struct Rule(pub Arc<[Host]>);

impl Rule {
    fn names(&self, host: &str) -> bool {
        Host::parse(host.trim_end_matches('.')).is_ok_and(|host| self.0.contains(&host))
    }

    /// The addresses of a host to which it may connect.
    pub(crate) fn permitted(&self, host: &str, mut addresses: Vec<IpAddr>) -> Result<Vec<IpAddr>, String> {
        addresses.retain(|address| self.names(host) || is_public(*address));
        let advice = "is not a public address. The operator can name it in webhooks.allowed_hosts.";
        Some(addresses).filter(|left| !left.is_empty()).ok_or_else(|| format!("{host} {advice}"))
    }

    /// Refuses what can be refused without resolving a name.
    pub(crate) fn check(&self, text: &str) -> Result<Url, String> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("it is not a web address. Use the form https://example.com/hooks.")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("it holds a user or a password. Leave that out, and verify the signature instead.".into());
        }
        let literal = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            _ => return Ok(url),
        };
        self.permitted(url.host_str().unwrap_or_default(), vec![literal]).map(|_| url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(hosts: &[&str]) -> Rule {
        Rule(hosts.iter().map(|host| Host::parse(host).unwrap()).collect())
    }

    #[test]
    fn only_addresses_of_the_public_internet_are_public() {
        let private = "0.0.0.0 10.255.0.1 100.100.100.200 127.9.9.9 169.254.169.254 168.63.129.16 172.31.255.255 192.0.0.192 \
                       192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 \
                       64:ff9b:1::1 2001::1 2002:7f00:1:: fd00:ec2::254 fe80::1 ff02::1";
        let public =
            "1.1.1.1 100.63.255.255 172.32.0.1 223.255.255.254 ::ffff:8.8.8.8 64:ff9b::808:808 2606:4700::1111";
        for (addresses, expected) in [(private, false), (public, true)] {
            addresses.split_whitespace().for_each(|it| assert_eq!(is_public(it.parse().unwrap()), expected, "{it}"));
        }
    }

    #[test]
    fn a_literal_is_judged_however_it_is_spelt() {
        for url in
            ["127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "①②⑦.0.0.1", "[::ffff:7f00:1]", "10.0.0.1.:80", "[::1]"]
        {
            let refusal = rule(&["10.0.0.2"]).check(&format!("http://{url}/hook")).unwrap_err();
            assert!(refusal.contains("webhooks.allowed_hosts"), "{url}: {refusal}");
        }
        for url in ["file:///etc/passwd", "example.com/hook", "gopher://example.com", "https://ann:secret@example.com"]
        {
            assert!(rule(&[]).check(url).is_err(), "{url}");
        }
        assert!(rule(&["[::1]", "127.0.0.1"]).check("http://[0::1]:9000/hook").is_ok());
    }

    #[test]
    fn a_name_keeps_its_public_addresses_unless_the_operator_names_it() {
        let [private, public] = ["10.0.0.1", "1.1.1.1"].map(|address| address.parse().unwrap());
        let rule = rule(&["CI.internal"]);
        assert_eq!(rule.permitted("example.com", vec![private, public]), Ok(vec![public]));
        assert_eq!(rule.permitted("ci.internal.", vec![private]), Ok(vec![private]));
        assert!(
            ["x.ci.internal", "ci.internal.example.com"]
                .iter()
                .all(|host| rule.permitted(host, vec![private]).is_err())
        );
    }
}
