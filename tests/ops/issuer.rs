//! An identity provider for tests, with real keys.

use std::sync::Arc;

use aws_lc_rs::{
    rand::SystemRandom,
    rsa::KeySize,
    signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair},
};
use axum::{Json, Router, http::StatusCode, routing::get};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

type Signer = Box<dyn Fn(&[u8]) -> Vec<u8>>;

pub struct SigningKey {
    algorithm: &'static str,
    pub jwk: Value,
    signer: Signer,
}

impl SigningKey {
    pub fn new(algorithm: &'static str, id: &str) -> Self {
        let (mut jwk, signer): (Value, Signer) = match algorithm {
            "RS256" => {
                let key = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
                let [n, e] = [
                    key.public_key().modulus().big_endian_without_leading_zero(),
                    key.public_key().exponent().big_endian_without_leading_zero(),
                ]
                .map(|number| BASE64.encode(number));
                let sign = move |message: &[u8]| {
                    let mut signed = vec![0; key.public_modulus_len()];
                    key.sign(&signature::RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signed).unwrap();
                    signed
                };
                (json!({"kty": "RSA", "n": n, "e": e}), Box::new(sign))
            }
            "ES256" => {
                let key = EcdsaKeyPair::generate(&signature::ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
                let (x, y) = key.public_key().as_ref()[1..].split_at(32);
                let jwk = json!({"kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y)});
                (jwk, Box::new(move |message| key.sign(&SystemRandom::new(), message).unwrap().as_ref().to_vec()))
            }
            _ => {
                let key = Ed25519KeyPair::generate().unwrap();
                let jwk = json!({"kty": "OKP", "crv": "Ed25519", "x": BASE64.encode(key.public_key())});
                (jwk, Box::new(move |message| key.sign(message).as_ref().to_vec()))
            }
        };
        jwk["kid"] = id.into();
        Self { algorithm, jwk, signer }
    }

    pub fn sign(&self, claims: &Value) -> String {
        let header = json!({"alg": self.algorithm, "kid": self.jwk["kid"]});
        let message = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
        format!("{message}.{}", BASE64.encode((self.signer)(message.as_bytes())))
    }
}

#[derive(Default)]
pub struct Published {
    pub keys: Vec<Value>,
    pub down: bool,
    pub fetches: usize,
}

pub struct Issuer {
    pub url: String,
    pub published: Arc<Mutex<Published>>,
}

impl Issuer {
    pub const OPENID: &str = "/realm/.well-known/openid-configuration";
    pub const OAUTH: &str = "/.well-known/oauth-authorization-server/realm";

    pub async fn start(metadata_path: &str, keys: &[&SigningKey]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/realm", listener.local_addr().unwrap());
        let metadata = Json(json!({"issuer": url, "jwks_uri": format!("{url}/keys")}));
        let issuer = Self { url, published: Arc::default() };
        issuer.publish(keys);
        let published = issuer.published.clone();
        let serve_keys = async move || {
            let mut published = published.lock();
            published.fetches += 1;
            if published.down { Err(StatusCode::BAD_GATEWAY) } else { Ok(Json(json!({"keys": published.keys}))) }
        };
        let routes = Router::new().route(metadata_path, get(metadata)).route("/realm/keys", get(serve_keys));
        tokio::spawn(axum::serve(listener, routes).into_future());
        issuer
    }

    pub fn publish(&self, keys: &[&SigningKey]) {
        self.published.lock().keys = keys.iter().map(|key| key.jwk.clone()).collect();
    }

    pub fn fetches(&self) -> usize {
        self.published.lock().fetches
    }
}
