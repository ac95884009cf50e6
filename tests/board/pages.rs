use crate::support::TestYard;

#[tokio::test]
async fn the_page_and_all_that_it_names_need_no_token_and_forbid_other_sources() {
    let yard = TestYard::new().await;
    let page = yard.request("GET", "/board").send().await.text().await;
    let named: Vec<_> = page.split('"').filter(|text| text.starts_with("board/")).collect();
    assert!(named.contains(&"board/main.js"), "{page}");

    for path in named.into_iter().chain(["board", "board/vendor/LICENSES.txt"]) {
        let reply = yard.request("GET", &format!("/{path}")).send().await;
        assert_eq!(reply.status, 200, "{path}");
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none';") && policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe") && !policy.contains("http"), "{policy}");
    }
}

#[tokio::test]
async fn a_file_that_the_browser_has_is_not_sent_again() {
    let yard = TestYard::new().await;
    let tag = yard.request("GET", "/board/main.js").send().await.header("etag").to_owned();
    assert_eq!(yard.request("GET", "/board/main.js").header("if-none-match", &tag).send().await.status, 304);
    assert_eq!(yard.request("GET", "/board/sign-in.js").header("if-none-match", &tag).send().await.status, 200);
}

#[tokio::test]
async fn only_the_boards_own_files_are_served() {
    let yard = TestYard::new().await;
    for path in ["/board/nothing.js", "/board/types.d.ts", "/board/..%2F..%2Ftests%2Fclients%2Frequirements-1.txt"] {
        assert_eq!(yard.request("GET", path).send().await.status, 404, "{path}");
    }
    assert_eq!(yard.request("GET", "/board/").send().await.header("location"), "../board");
}
