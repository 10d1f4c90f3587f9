//! `likeness keys`. It goes to the database, so it works whether or not the service runs.

use anyhow::{Result, ensure};
use uuid::Uuid;

use super::settings::Settings;
use crate::postgres::{Cluster, PrivatePostgres};
use crate::service::{Name, create_key};
use crate::store::{Address, Role, Store};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a key, and print its secret, which is never shown again
    Create {
        #[arg(long)]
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

pub async fn run(settings: Settings, command: Command) -> Result<()> {
    if let Some(url) = &settings.database_url {
        return execute(Address::parse(url)?, command).await;
    }
    let data_dir = settings.data_dir()?;
    let _unless_running = PrivatePostgres::start(&data_dir).await?;
    execute(Cluster::of(&data_dir)?.address(), command).await
}

async fn execute(address: Address, command: Command) -> Result<()> {
    let store = Store::open(address, 1).await?;
    match command {
        Command::Create {
            role,
            collection,
            label,
        } => {
            let (key, secret) =
                create_key(&store, role, collection.as_ref(), label.as_ref()).await?;
            eprintln!("Made the key {}. Its secret:", key.id);
            println!("{secret}");
        }
        Command::List => {
            for key in store.keys().await? {
                let (role, collection) = (key.role, key.collection.as_deref().unwrap_or("*"));
                println!(
                    "{}\t{role}\t{collection}\t{}",
                    key.id,
                    key.label.unwrap_or_default()
                );
            }
        }
        Command::Revoke { id } => ensure!(store.revoke_key(id).await?, "there is no key {id}"),
    }
    store.close().await;
    Ok(())
}
