import { resolve } from 'node:path'
import { createClient } from '../../client'
import type { Host } from '../../host'
import { connect } from './addon'
import { readConfig } from './config-file'

export * from '../../public'

const host: Host = {
  connect,
  locate: (name) => resolve(name),
  readConfig,
  beforeExit(drain) {
    process.on('beforeExit', drain)
    return () => process.off('beforeExit', drain)
  },
}

export const { openDB, deleteDB, TalaDBModule } = createClient(host)
