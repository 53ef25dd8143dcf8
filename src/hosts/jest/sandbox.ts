import { setImmediate } from 'node:timers/promises'
import { createClient } from '../../client'
import { MEMORY } from '../../database'
import type { Client, Database } from '../../types/database'
import { readConfig } from '../node/config-file'
import { Folder } from './folder'
import { Handle } from './handle'
import { Line } from './line'

type InitialConfig = Parameters<Client['TalaDBModule']['initialize']>[1]

/** One test file's databases. Whatever a test does to them is undone when it ends. */
export class Sandbox {
  private readonly folder = new Folder()
  private readonly handles: Handle[] = []
  private databases: Database[] = []
  private configs = new Map<string, InitialConfig>()
  private savedConfigs = this.configs
  private line: Line | undefined
  private client = this.newClient()
  private inTest = false
  private unnamed = 0

  readonly api: Client = {
    openDB: async (name, options) => {
      const config = this.configs.get(name)
      // Without a file, what was written before the tests could not be restored.
      const isNamed = name !== MEMORY || this.inTest
      const file = isNamed ? name : `${MEMORY}${++this.unnamed}`
      const open = async (): Promise<Database> => {
        const { client, databases } = this
        if (config !== undefined) await client.TalaDBModule.initialize(file, config)
        const db = await client.openDB(file, options)
        databases.push(db)
        return db
      }
      const handle = new Handle(await open(), open, () => this.inTest)
      this.handles.push(handle)
      return handle.facade
    },
    deleteDB: (name) => this.client.deleteDB(name),
    TalaDBModule: {
      initialize: (name, config) => {
        const before = this.configs.get(name)
        this.configs.set(name, config)
        return this.client.TalaDBModule.initialize(name, config).catch((error: unknown) => {
          this.configs.set(name, before)
          throw error
        })
      },
    },
  }

  async beginTest(): Promise<void> {
    // A module may have begun to open and prepare its database, with nobody awaiting that.
    await setImmediate()
    await this.line?.idle()
    await this.closeAll()
    this.folder.save()
    this.savedConfigs = new Map(this.configs)
    this.inTest = true
    for (const handle of this.handles) await handle.resume()
  }

  async endTest(): Promise<void> {
    await this.closeAll()
    this.folder.restore()
    this.configs = this.savedConfigs
    this.inTest = false
  }

  async remove(): Promise<void> {
    await this.closeAll()
    this.folder.remove()
  }

  private async closeAll(): Promise<void> {
    const { line } = this
    // A pause also ends each flush that is waiting, whose timer would keep Jest from exiting.
    for (const db of this.databases) [db.webhook, db.sync].forEach((channel) => channel.pause())
    // A write that was not awaited may lead to further calls meanwhile. They meet the cut line.
    await line?.cut()
    this.handles.forEach((handle) => handle.detach())
    this.databases = []
    this.line = undefined
    this.client = this.newClient()
  }

  private newClient(): Client {
    return createClient({
      connect: () => (this.line = new Line()),
      sendsSync: false,
      locate: (name) => this.folder.locate(name),
      readConfig: async (path) => (path === undefined ? undefined : readConfig(path)),
    })
  }
}
