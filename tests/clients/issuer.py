"""An OAuth authorization server for tests: discovery, registration, the code flow with PKCE, and a JWKS."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa


class Issuer(ThreadingHTTPServer):
    """Signs everyone in at once, as `ada` of the tenant `acme`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.grants = {}
        # What each issued token was asked for with, and signed by.
        self.issued = []
        self.rotate("RS256")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def rotate(self, algorithm):
        """Replaces the only key."""
        key = rsa.generate_private_key(65537, 2048) if algorithm == "RS256" else ec.generate_private_key(ec.SECP256R1())
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
        self.key, self.jwk = key, public | {"kid": secrets.token_hex(4), "alg": algorithm}

    def metadata(self):
        return {
            "issuer": self.url,
            "jwks_uri": f"{self.url}/keys",
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code"],
            "token_endpoint_auth_methods_supported": ["none"],
            "code_challenge_methods_supported": ["S256"],
        }

    def authorize(self, request):
        code = secrets.token_hex(8)
        self.grants[code] = request
        return f"{request['redirect_uri']}?{urlencode({'code': code, 'state': request['state']})}"

    def redeem(self, request):
        grant = self.grants.pop(request["code"])
        digest = hashlib.sha256(request["code_verifier"].encode()).digest()
        assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == grant["code_challenge"]
        claims = {"iss": self.url, "aud": grant["resource"], "scope": grant["scope"], "exp": int(time.time()) + 600}
        claims |= {"sub": "ada", "tenant_id": "acme"}
        token = jwt.encode(claims, self.key, self.jwk["alg"], {"kid": self.jwk["kid"]})
        self.issued.append(claims | {"alg": self.jwk["alg"], "token": token})
        return {"access_token": token, "token_type": "Bearer", "expires_in": 600, "scope": grant["scope"]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/.well-known/oauth-authorization-server":
            self.answer(200, self.server.metadata())
        elif url.path == "/keys":
            self.answer(200, {"keys": [self.server.jwk]})
        elif url.path == "/authorize":
            self.answer(302, {}, Location=self.server.authorize(dict(parse_qsl(url.query))))
        else:
            self.answer(404, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/register":
            self.answer(201, json.loads(body) | {"client_id": "test", "token_endpoint_auth_method": "none"})
        else:
            self.answer(200, self.server.redeem(dict(parse_qsl(body))))

    def answer(self, status, document, **headers):
        body = json.dumps(document).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json", "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
