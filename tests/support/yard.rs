//! The whole service in this process, on a clock that the test moves.

use std::{future::pending, sync::Arc, time::Duration};

use parking_lot::{Mutex, RwLock};
use taskyard_core::{Clock, Timestamp};
use taskyard_server::{http, http::App};
use taskyard_service::{Service, auth::Secrets, config::Settings, tools::Registry};
use tokio::task::JoinHandle;

use super::{
    Client, Request, SECRET, TestDatabase,
    database::{BACKGROUND, block_on},
    wire::{Route, Target},
};

/// A Monday.
const DEFAULT_START: &str = "2026-03-02T08:00:00Z";

#[derive(Clone)]
pub struct YardBuilder {
    clock: Clock,
    overrides: Vec<(String, String)>,
    tools: Option<Arc<Registry>>,
    database: Option<Arc<TestDatabase>>,
}

impl YardBuilder {
    pub fn at(self, start: &str) -> Self {
        self.clock(Clock::manual(start.parse().unwrap()))
    }

    /// With [`Clock::system`], the timers run by themselves.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Changes a setting: `.set("limits.page_size", 10)`.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.overrides.push((key.into(), value.to_string()));
        self
    }

    pub fn tools(self, tools: Registry) -> Self {
        Self { tools: Some(Arc::new(tools)), ..self }
    }

    pub fn database(self, database: Arc<TestDatabase>) -> Self {
        Self { database: Some(database), ..self }
    }

    pub async fn start(mut self) -> TestYard {
        let database = match self.database.take() {
            Some(database) => database,
            None => Arc::new(TestDatabase::new().await),
        };
        let pairs = [database.settings(), self.overrides.clone()].concat();
        let settings =
            taskyard::settings::with(&pairs.iter().map(|(key, value)| (&**key, &**value)).collect::<Vec<_>>());
        let settings = Arc::new(settings.unwrap());
        let secrets = Secrets::load(&settings).unwrap().map(Arc::new);
        let route = Arc::new(RwLock::new(Target::InProcess(self.open(&settings).await)));
        TestYard { route, settings, secrets, recipe: self, port: Mutex::default(), database }
    }

    async fn open(&self, settings: &Arc<Settings>) -> App {
        let tools = self.tools.clone().unwrap_or_else(Registry::standard);
        let app = App::open(settings.clone(), self.clock.clone(), tools).await.unwrap();
        // Not on the test's own runtime, which stands still while a dropped yard waits for its timers.
        let _background = BACKGROUND.enter();
        if self.clock.is_manual() {
            app.service().start_timers()
        } else {
            app.start_timers()
        }
        app
    }
}

/// No timer runs by itself: [`Self::advance`] and [`Self::tick`] do what is due. The rate limit is off.
pub struct TestYard {
    route: Route,
    settings: Arc<Settings>,
    secrets: Option<Arc<Secrets>>,
    recipe: YardBuilder,
    port: Mutex<Option<(std::net::SocketAddr, JoinHandle<()>)>>,
    database: Arc<TestDatabase>,
}

impl TestYard {
    pub fn builder() -> YardBuilder {
        let builder = YardBuilder { clock: Clock::system(), overrides: Vec::new(), tools: None, database: None };
        builder.at(DEFAULT_START).set("jwt_secret", SECRET).set("rate_limit", 0)
    }

    /// At 2026-03-02T08:00:00Z.
    pub async fn new() -> Self {
        Self::builder().start().await
    }

    pub async fn at(start: &str) -> Self {
        Self::builder().at(start).start().await
    }

    /// A client with a token for `scopes`, which spaces separate.
    pub async fn client(&self, tenant: &str, scopes: &str) -> Client {
        Client::new(&self.route, self.secrets.as_ref().expect("a secret"), self.clock(), tenant, scopes)
    }

    /// A raw request with no token.
    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::new(&self.route, method, path)
    }

    pub fn app(&self) -> App {
        let Target::InProcess(app) = self.route.read().clone() else { unreachable!("a yard is in this process") };
        app
    }

    pub fn service(&self) -> Service {
        self.app().service().clone()
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn database(&self) -> &Arc<TestDatabase> {
        &self.database
    }

    pub fn clock(&self) -> &Clock {
        &self.recipe.clock
    }

    pub fn now(&self) -> Timestamp {
        self.clock().now()
    }

    /// Does all that is due.
    pub async fn tick(&self) {
        self.service().tick().await.unwrap();
    }

    /// Lets time pass with the service up.
    pub async fn advance(&self, duration: Duration) {
        self.service().heartbeat(duration).await.unwrap();
        self.clock().set(self.now() + duration);
        self.tick().await;
    }

    pub async fn advance_to(&self, instant: &str) {
        self.advance(instant.parse::<Timestamp>().unwrap().since(self.now())).await;
    }

    pub async fn restart(&self) {
        self.restart_after(Duration::ZERO).await;
    }

    /// Lets time pass with the service down. Clients, and the port if there is one, work again afterwards.
    pub async fn restart_after(&self, downtime: Duration) {
        self.app().shutdown().await;
        if !downtime.is_zero() {
            self.clock().set(self.now() + downtime);
        }
        let app = self.recipe.open(&self.settings).await;
        *self.route.write() = Target::InProcess(app);
        self.tick().await;
        let port = self.port.lock().take();
        if let Some((address, serving)) = port {
            serving.await.unwrap();
            self.serve(address);
        }
    }

    /// A second service with the same database, clock and settings.
    pub async fn replica(&self) -> Self {
        self.replica_builder().start().await
    }

    pub fn replica_builder(&self) -> YardBuilder {
        self.recipe.clone().database(self.database.clone())
    }

    /// Serves on a real port too, and gives its URL: `http://127.0.0.1:PORT`.
    pub async fn listen(&self) -> String {
        let address = self.port.lock().as_ref().map(|(address, _)| *address);
        format!("http://{}", address.unwrap_or_else(|| self.serve(([127, 0, 0, 1], 0).into())))
    }

    fn serve(&self, address: std::net::SocketAddr) -> std::net::SocketAddr {
        let (app, listener) = (self.app(), http::bind(address).unwrap());
        let address = listener.local_addr().unwrap();
        *self.port.lock() = Some((address, tokio::spawn(async move { app.serve(listener, pending()).await })));
        address
    }
}

impl Drop for TestYard {
    fn drop(&mut self) {
        let app = self.app();
        block_on(async move { app.shutdown().await });
    }
}
