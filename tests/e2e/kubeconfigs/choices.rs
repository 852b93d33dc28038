//! The ways in which kubeconfigs differ. None says whether it works: kubectl decides that.

use sandbox::pki::{self, Draft, PKI};
use serde_json::{Value, json};

use super::case::{Case, ENCODED_PROXY_PASSWORD, PROXY_PASSWORD, base64, yaml};

pub type Choice = (&'static str, fn(&mut Case));

/// A case takes at most one choice from each list, in this order.
pub const ALL: [&[Choice]; 7] = [
    CERTIFICATES,
    ADDRESSES,
    PROXIES,
    USERS,
    ENTRIES,
    FILES,
    SPELLINGS,
];

const CERTIFICATES: &[Choice] = &[
    ("the system's authorities", Case::trust_the_system),
    ("an authority in a relative file", |case| {
        case.trust_the_system();
        case.file("main/pki/ca.crt", PKI.ca.replace('\n', "\r\n"));
        case.cluster["certificate-authority"] = "pki/ca.crt".into();
    }),
    ("an authority as both file and data", |case| {
        case.cluster["certificate-authority"] = json!(case.file("ca.crt", &PKI.ca));
    }),
    ("an authority's file that is missing", |case| {
        case.trust_the_system();
        case.cluster["certificate-authority"] = "missing".into();
    }),
    ("a bundle with text and a damaged certificate", |case| {
        let damaged = "-----BEGIN CERTIFICATE-----\n!\n-----END CERTIFICATE-----\n";
        let other = Draft::of("other").authority().self_signed();
        case.trust(&format!("# Ours\n{damaged}{}{}", other.certificate, PKI.ca));
    }),
    ("base64 in several lines", |case| {
        let mut data = base64(&PKI.ca).as_str().unwrap().to_owned();
        data.insert(64, '\n');
        case.cluster["certificate-authority-data"] = (data + "\n").into();
    }),
    ("an authority that is no PEM", |case| case.trust("text")),
    ("another authority", |case| {
        case.trust(&Draft::of("other").authority().self_signed().certificate);
    }),
    ("a pinned certificate that has an issuer", |case| {
        case.pin(&Draft::of("server").signed())
    }),
    ("a pinned self-signed certificate", |case| {
        case.pin(&Draft::of("server").self_signed())
    }),
    ("a pinned authority", |case| {
        case.pin(&Draft::of("server").authority().self_signed())
    }),
    ("a pinned certificate that has expired", |case| {
        case.pin(&Draft::of("server").valid_in(2001).signed())
    }),
    ("a pinned authority that has expired", |case| {
        case.pin(&Draft::of("server").authority().valid_in(2001).self_signed());
    }),
    ("a pinned authority that is not valid yet", |case| {
        case.pin(&Draft::of("server").authority().valid_in(2201).self_signed());
    }),
    ("a pinned certificate for another name", |case| {
        case.pin(&Draft::of("server").for_names(&["api.invalid"]).signed());
    }),
    ("a pinned certificate for clients", |case| {
        case.pin(&Draft::of("server").for_clients_only().signed())
    }),
    ("a pinned authority for clients", |case| {
        case.pin(
            &Draft::of("server")
                .authority()
                .for_clients_only()
                .self_signed(),
        );
    }),
    ("another certificate than the pinned one", |case| {
        case.trust(&Draft::of("server").signed().certificate)
    }),
    ("a certificate that a pinned one has signed", |case| {
        let (issued, parent) = Draft::of("server").signed_through(Draft::of("parent"));
        case.serve(&issued);
        case.trust(&parent);
    }),
    ("an intermediate authority", |case| {
        case.serve(
            &Draft::of("server")
                .signed_through(Draft::of("parent").authority())
                .0,
        );
    }),
    ("only the intermediate authority is trusted", |case| {
        let (issued, parent) = Draft::of("server").signed_through(Draft::of("parent").authority());
        case.serve(&issued);
        case.trust(&parent);
    }),
    ("a trusted authority that has expired", |case| {
        let parent = Draft::of("parent").authority().valid_in(2001);
        let (issued, parent) = Draft::of("server").signed_through(parent);
        case.serve(&issued);
        case.trust(&parent);
    }),
    ("an expired certificate", |case| {
        case.serve(&Draft::of("server").valid_in(2001).signed())
    }),
    ("a name only in the subject", |case| {
        case.serve(&Draft::of("127.0.0.1").for_names(&[]).signed())
    }),
    ("tls-server-name", |case| {
        case.serve(&Draft::of("server").for_names(&["*.api.invalid"]).signed());
        case.cluster["tls-server-name"] = "one.api.invalid".into();
    }),
    ("a wrong tls-server-name", |case| {
        case.cluster["tls-server-name"] = "api.invalid".into()
    }),
    ("no checks", |case| {
        case.serve(&Draft::of("server").valid_in(2001).self_signed());
        case.trust_the_system();
        case.cluster["insecure-skip-tls-verify"] = true.into();
    }),
    ("no checks, and an authority", |case| {
        case.cluster["insecure-skip-tls-verify"] = true.into()
    }),
    ("a self-signed certificate that nobody trusts", |case| {
        case.serve(&Draft::of("server").authority().self_signed());
        case.trust_the_system();
    }),
];

const ADDRESSES: &[Choice] = &[
    ("a host name", |case| case.address("https://localhost:PORT")),
    ("a final slash", |case| {
        case.address("https://127.0.0.1:PORT/")
    }),
    ("a path", |case| {
        case.address("https://127.0.0.1:PORT/k8s/clusters/c-1/")
    }),
    ("a scheme in capitals", |case| {
        case.address("HTTPS://127.0.0.1:PORT")
    }),
    ("no scheme for a TLS server", |case| {
        case.address("127.0.0.1:PORT")
    }),
    ("no scheme for a plain server", |case| {
        case.serve_plain_http("127.0.0.1:PORT")
    }),
    ("no scheme before a name", |case| {
        case.serve_plain_http("localhost:PORT")
    }),
    ("plain HTTP", |case| {
        case.serve_plain_http("http://127.0.0.1:PORT")
    }),
    ("a password in a plain address", |case| {
        case.serve_plain_http("http://me:CANARY@127.0.0.1:PORT")
    }),
    ("TLS to a plain server", |case| {
        case.serve_plain_http("https://127.0.0.1:PORT")
    }),
    ("an unknown scheme", |case| {
        case.address("tcp://127.0.0.1:PORT")
    }),
    ("a port that is no number", |case| {
        case.address("https://127.0.0.1:port")
    }),
];

const PROXIES: &[Choice] = &[
    ("an HTTP proxy", |case| {
        case.proxy("http", case.witness.http_proxy(None, None), None)
    }),
    ("an HTTP proxy with a password", |case| {
        let port = case.witness.http_proxy(None, Some(PROXY_PASSWORD));
        case.proxy("http", port, Some(ENCODED_PROXY_PASSWORD));
    }),
    ("an HTTP proxy with another password", |case| {
        let port = case.witness.http_proxy(None, Some("other"));
        case.proxy("http", port, Some(ENCODED_PROXY_PASSWORD));
    }),
    ("an HTTPS proxy", |case| {
        let port = case
            .witness
            .http_proxy(Some(&Draft::of("proxy").signed()), None);
        case.proxy("https", port, None);
    }),
    ("a SOCKS proxy", |case| {
        case.proxy("socks5", case.witness.socks_proxy(None), None)
    }),
    ("a SOCKS proxy with a password", |case| {
        let port = case.witness.socks_proxy(Some(PROXY_PASSWORD));
        case.proxy("socks5", port, Some(ENCODED_PROXY_PASSWORD));
    }),
    ("a SOCKS proxy that needs no password", |case| {
        case.proxy("socks5", case.witness.socks_proxy(None), Some("CANARY"));
    }),
    ("a SOCKS proxy with another password", |case| {
        case.proxy(
            "socks5",
            case.witness.socks_proxy(Some("other")),
            Some("CANARY"),
        );
    }),
    ("a SOCKS proxy whose password is missing", |case| {
        case.proxy("socks5", case.witness.socks_proxy(Some("other")), None);
    }),
    ("a proxy of an unknown kind", |case| {
        case.proxy("ftp", case.port, Some("CANARY"))
    }),
    ("proxy-url beside NO_PROXY", |case| {
        case.proxy("socks5", case.witness.socks_proxy(None), None);
        case.variable("NO_PROXY", "*");
    }),
    ("HTTPS_PROXY and a loopback server", |case| {
        case.proxy_in("HTTPS_PROXY", "http://")
    }),
    ("HTTPS_PROXY", |case| {
        leave_loopback(case);
        case.proxy_in("HTTPS_PROXY", "http://");
        case.variable("NO_PROXY", ",example.invalid, 0.0.0.0:1,");
    }),
    ("https_proxy without a scheme", |case| {
        leave_loopback(case);
        case.proxy_in("https_proxy", "");
    }),
    ("a network in no_proxy", |case| {
        leave_loopback(case);
        case.proxy_in("HTTPS_PROXY", "http://");
        case.variable("no_proxy", "example.invalid,0.0.0.0/8");
    }),
    ("ALL_PROXY", |case| {
        leave_loopback(case);
        case.proxy_in("ALL_PROXY", "http://");
    }),
];

/// This address leads to the same server, but does not count as loopback.
fn leave_loopback(case: &mut Case) {
    let server = case.cluster["server"].as_str().unwrap();
    case.cluster["server"] = server.replace("127.0.0.1", "0.0.0.0").into();
    if case.cluster["tls-server-name"].is_null() {
        case.cluster["tls-server-name"] = "localhost".into();
    }
}

const USERS: &[Choice] = &[
    ("a token file with a line end", |case| {
        case.file("token", "CANARY-file\r\n");
        case.user["token"] = "CANARY-older".into();
        case.user["tokenFile"] = "../token".into();
    }),
    ("a token file alone", |case| {
        case.user = json!({"tokenFile": case.file("token", "CANARY-file\n")});
    }),
    ("a token and a missing file", |case| {
        case.user["tokenFile"] = "missing".into()
    }),
    ("a missing token file", |case| {
        case.user = json!({"tokenFile": "missing"})
    }),
    ("a password", |case| {
        case.user = json!({"username": "me", "password": "CANARY"})
    }),
    ("a user name alone", |case| {
        case.user = json!({"username": "me"})
    }),
    ("a token and a password", |case| {
        case.user = json!({"token": "CANARY", "username": "me", "password": "CANARY"});
    }),
    ("empty fields", |case| {
        case.user = json!({"token": "CANARY", "username": "", "password": "", "tokenFile": "",
            "client-key": "", "as": "", "as-groups": null, "exec": null, "as-user-extra": {}});
    }),
    ("a client certificate", |case| {
        case.log_in_with(&Draft::of("me").signed())
    }),
    ("a version 1 client certificate", |case| {
        case.log_in_with(&pki::version_1_admin())
    }),
    ("a certificate and a token", |case| {
        case.log_in_with(&Draft::of("me").signed());
        case.user["token"] = "CANARY".into();
    }),
    ("a certificate and its key in one file", |case| {
        let issued = pki::version_1_admin();
        let curve =
            "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
        case.file(
            "main/me.pem",
            format!("{curve}{}{}", issued.key, issued.certificate),
        );
        case.user = json!({"client-certificate": "me.pem", "client-key": "./me.pem"});
    }),
    ("another certificate's key", |case| {
        case.log_in_with(&pki::version_1_admin());
        case.user["client-key-data"] = base64(&Draft::of("other").signed().key);
    }),
    ("a certificate without a key", |case| {
        case.log_in_with(&Draft::of("me").signed());
        case.user["client-key-data"] = Value::Null;
    }),
    ("a key without a certificate", |case| {
        case.user["client-key"] = "missing".into()
    }),
    ("impersonation", |case| {
        case.user = json!({"token": "CANARY", "as": "you", "as-uid": "7", "as-groups": ["a", "b"],
            "as-user-extra": {"example.invalid/scope": ["c"]}});
    }),
    ("a plugin with arguments and variables", |case| {
        case.plugin_that_prints(&json!({"token": "CANARY-$1-$GIVEN-$EMPTY"}));
        case.user["exec"]["args"] = json!(["a b"]);
        case.user["exec"]["env"] = json!([{"name": "GIVEN", "value": "c"}, {"name": "EMPTY"}]);
    }),
    ("a plugin that is told about the cluster", |case| {
        let told = "$(echo $KUBERNETES_EXEC_INFO | grep -o 'server.:.[^,}]*\\|audience\\|interactive.:false' \
            | sort | tr -dc a-z0-9)";
        case.plugin_that_prints(&json!({"token": told}));
        case.user["exec"]["provideClusterInfo"] = true.into();
        case.cluster["extensions"] =
            json!([{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]);
    }),
    ("a plugin that gives a certificate and a token", |case| {
        let issued = pki::version_1_admin();
        case.plugin_that_prints(&json!({"token": "CANARY", "expirationTimestamp": null,
            "clientCertificateData": issued.certificate, "clientKeyData": issued.key}));
    }),
    ("a plugin whose token has expired", |case| {
        let expired = "2001-01-01T00:00:00+02:00";
        case.plugin_that_prints(&json!({"token": "CANARY", "expirationTimestamp": expired}));
    }),
    ("a plugin that gives nothing", |case| {
        case.plugin_that_prints(&json!({}))
    }),
    ("a plugin that prints a bare token", |case| {
        case.plugin("echo CANARY")
    }),
    ("a plugin that fails", |case| case.plugin("exit 1")),
    ("a plugin that needs a terminal", |case| {
        case.plugin_that_prints(&json!({"token": "CANARY"}));
        case.user["exec"]["interactiveMode"] = "Always".into();
    }),
    ("a token beside a plugin that fails", |case| {
        case.plugin("exit 1");
        case.user["token"] = "CANARY".into();
    }),
    ("an OIDC token that is still good", |case| {
        let claims = base64(r#"{"exp":9999999999}"#);
        let token = format!("CANARY.{}.c", claims.as_str().unwrap());
        let config = json!({"id-token": token, "client-id": "a", "idp-issuer-url": sandbox::process::NOWHERE});
        case.user = json!({"auth-provider": {"name": "oidc", "config": config}});
    }),
];

const ENTRIES: &[Choice] = &[
    ("an unused context with only a namespace", |case| {
        case.add(
            "contexts",
            json!({"name": "other", "context": {"namespace": "demo"}}),
        );
    }),
    ("unused entries that are empty", |case| {
        case.add("contexts", json!({"name": "other", "context": null}));
        case.add("clusters", json!({"name": "other"}));
        case.add("users", json!({"user": {}}));
    }),
    ("unused entries that are broken", |case| {
        let cluster = json!({"server": ":", "certificate-authority": "missing", "proxy-url": ":"});
        case.add("clusters", json!({"name": "other", "cluster": cluster}));
        case.add(
            "users",
            json!({"name": "other", "user": {"exec": {"interactiveMode": "Odd"}}}),
        );
    }),
    ("unknown fields and extensions", |case| {
        case.rest["preferences"] = json!({"colors": true, "other": 1});
        case.rest["extensions"] = json!([{"name": "a"}]);
        case.cluster["other"] = json!([1]);
        case.context["extensions"] = json!([{"name": "a", "extension": {"b": 1}}]);
        case.user["extensions"] = json!([{"name": "a", "extension": null}]);
    }),
    ("no kind and no apiVersion", |case| {
        let fields = case.rest.as_object_mut().unwrap();
        fields.retain(|key, _| key != "kind" && key != "apiVersion");
    }),
    ("another kind", |case| case.rest["kind"] = "Secret".into()),
    ("no namespace", |case| {
        case.context["namespace"] = Value::Null
    }),
    ("an empty namespace", |case| {
        case.context["namespace"] = "".into()
    }),
    ("a namespace that is a number", |case| {
        case.context["namespace"] = 7.into()
    }),
    ("a cluster that is defined twice", |case| {
        case.add("clusters", json!({"name": "cluster", "cluster": {}}))
    }),
    ("a context that is not defined", |case| {
        case.rest["current-context"] = "other".into()
    }),
    ("a user that is not defined", |case| {
        case.context["user"] = "other".into()
    }),
    ("--context", |case| {
        case.rest["current-context"] = "undefined".into();
        case.flags = "--context context";
    }),
    ("--namespace", |case| case.flags = "-n other"),
];

const FILES: &[Choice] = &[
    ("an empty current-context in the first file", |case| {
        let first = "apiVersion: v1\nclusters:\n- cluster:\n    server: \"\"\n  name: other\n\
            contexts: null\ncurrent-context: \"\"\nkind: Config\nusers: null\n";
        case.file("first", first);
        case.list = "first:main/config";
    }),
    ("empty, missing and repeated files", |case| {
        case.file("empty", "");
        case.file("comment", "# Nothing yet\n");
        case.list = ":empty:missing:comment::main/config:main/config:";
    }),
    ("a first file that overrules a context", |case| {
        case.file(
            "first",
            "contexts: [{name: context, context: {cluster: cluster, user: user}}]",
        );
        case.list = "first:main/config";
    }),
    ("a first file that overrules a user", |case| {
        case.file(
            "other/first",
            "users: [{name: user, user: {tokenFile: token}}]",
        );
        case.file("other/token", "CANARY-other");
        case.list = "other/first:main/config";
    }),
    ("a last file that is overruled", |case| {
        case.file(
            "last",
            "current-context: other\nusers: [{name: user, user: {token: last}}]",
        );
        case.list = "main/config:last";
    }),
    ("a last file that is broken", |case| {
        case.file("last", "users: [");
        case.list = "main/config:last";
    }),
    ("a link, whose own folder counts", |case| {
        case.file("main/config", "");
        std::os::unix::fs::symlink("main/config", case.folder.join("link")).unwrap();
        case.list = "link";
    }),
    ("the default file", |case| {
        case.file("main/config", "");
        std::os::unix::fs::symlink("main", case.folder.join(".kube")).unwrap();
        case.variable("HOME", &case.folder.display().to_string());
        case.list = "";
    }),
];

const SPELLINGS: &[Choice] = &[
    ("JSON with tabs", |case| {
        case.write = |document| format!("{document:#}").replace("\n  ", "\n\t").into();
    }),
    ("CRLF and a byte order mark", |case| {
        case.write = |document| format!("\u{feff}{}", yaml(document).replace('\n', "\r\n")).into();
    }),
    ("UTF-16", |case| {
        case.write = |document| {
            let text = format!("\u{feff}{}", yaml(document));
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        };
    }),
    ("a key that is given twice", |case| {
        case.write =
            |document| format!("current-context: older\nusers: []\n{}", yaml(document)).into();
    }),
    ("a second document", |case| {
        case.write =
            |document| format!("---\n{}---\ncurrent-context: other\n---\n[", yaml(document)).into();
    }),
    ("anchors and YAML's older booleans", |case| {
        case.write = |document| {
            let merging = "  cluster:\n    <<: *usual\n";
            let text = yaml(document).replace("  cluster:\n", merging);
            format!("usual: &usual {{disable-compression: yes}}\nnote: “quoted”\n{text}").into()
        };
    }),
];
