//! `likeness keys`. It goes to the database, so it works whether or not the service runs.

use anyhow::{Result, ensure};
use strum::VariantNames;
use uuid::Uuid;

use super::choices::one_of;
use super::config::Config;
use crate::postgres::{Cluster, PrivatePostgres};
use crate::service::{Name, create_key};
use crate::store::{Address, Role, Store};

#[derive(clap::Subcommand)]
pub enum KeysCommand {
    /// Make a key, and print its secret, which is never shown again
    Create {
        /// What the key may do
        ///
        /// - match: Verify and identify, seeing only the decisions
        /// - write: Also enroll, read and delete
        /// - admin: Also manage collections and keys
        #[arg(long, value_parser = one_of::<Role>(Role::VARIANTS), verbatim_doc_comment)]
        role: Role,
        /// Tie the key to one collection
        #[arg(long, value_parser = Name::new)]
        collection: Option<Name>,
        /// A note on who holds it
        #[arg(long, value_parser = Name::new)]
        label: Option<Name>,
    },
    /// List the keys: id, role, collection, label
    List,
    /// Revoke a key, at once and on every replica
    Revoke { id: Uuid },
}

pub async fn run(config: &Config, command: KeysCommand) -> Result<()> {
    if let Some(url) = &config.database_url {
        return execute(Address::parse(url)?, command).await;
    }
    let data_dir = config.data_dir()?;
    // Unless the service runs the server already, it runs for as long as this command does.
    let _postgres = PrivatePostgres::start(&data_dir, config.postgres_mirror.as_deref()).await?;
    let cluster = Cluster::of(&data_dir)?;
    execute(cluster.address(), command).await
}

async fn execute(address: Address, command: KeysCommand) -> Result<()> {
    let store = Store::open(address, 1).await?;
    match command {
        KeysCommand::Create {
            role,
            collection,
            label,
        } => {
            let (key, secret) =
                create_key(&store, role, collection.as_ref(), label.as_ref()).await?;
            eprintln!("Made the key {}. Its secret:", key.id);
            println!("{secret}");
        }
        KeysCommand::List => list(&store).await?,
        KeysCommand::Revoke { id } => {
            let was_there = store.revoke_key(id).await?;
            ensure!(was_there, "there is no key {id}");
        }
    }
    store.close().await;
    Ok(())
}

async fn list(store: &Store) -> Result<()> {
    const KEYS_PER_QUERY: usize = 1000;
    let mut after = Uuid::nil();
    loop {
        let keys = store.keys(after, KEYS_PER_QUERY).await?;
        let Some(last) = keys.last() else {
            return Ok(());
        };
        after = last.id;
        for key in keys {
            let collection = key.collection.as_deref().unwrap_or("*");
            let label = key.label.unwrap_or_default();
            println!("{}\t{}\t{collection}\t{label}", key.id, key.role);
        }
    }
}
