//! The wire between one replica and its database.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinHandle,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Whole,
    /// Connections are closed.
    Cut,
    /// Connections stay open and nothing crosses.
    Silent,
    /// The next `COMMIT` reaches the database, and its answer is lost with the connection.
    LosesCommitReply,
}

pub struct Proxy {
    pub port: u16,
    wire: watch::Sender<Wire>,
    accepting: JoinHandle<()>,
}

impl Proxy {
    pub async fn to(database_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, wire) = (listener.local_addr().unwrap().port(), watch::Sender::new(Wire::Whole));
        let shared = wire.clone();
        let accepting = tokio::spawn(async move {
            while let Ok((replica, _)) = listener.accept().await {
                tokio::spawn(relay(replica, database_port, shared.clone()));
            }
        });
        Self { port, wire, accepting }
    }

    pub fn set(&self, wire: Wire) {
        self.wire.send_replace(wire);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.set(Wire::Cut);
        self.accepting.abort();
    }
}

async fn relay(mut replica: TcpStream, database_port: u16, wire: watch::Sender<Wire>) -> Option<()> {
    let mut database = TcpStream::connect(("127.0.0.1", database_port)).await.ok()?;
    replica.set_nodelay(true).and(database.set_nodelay(true)).ok()?;
    let (mut changes, mut up, mut down) = (wire.subscribe(), vec![0; 65536], vec![0; 65536]);
    loop {
        let state = *changes.borrow_and_update();
        (state != Wire::Cut).then_some(())?;
        tokio::select! {
            biased;
            changed = changes.changed() => changed.ok()?,
            read = replica.read(&mut up), if state != Wire::Silent => {
                let sent = &up[..read.ok().filter(|length| *length > 0)?];
                database.write_all(sent).await.ok()?;
                if state == Wire::LosesCommitReply && sent.ends_with(b"COMMIT\0") {
                    wire.send_replace(Wire::Whole);
                    return database.read(&mut down).await.ok().map(drop);
                }
            }
            read = database.read(&mut down), if state != Wire::Silent => {
                replica.write_all(&down[..read.ok().filter(|length| *length > 0)?]).await.ok()?;
            }
        }
    }
}
