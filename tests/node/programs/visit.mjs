// Opens a file with its own config, clears a channel if told to, and closes.
import { openDB } from 'taladb'

const { name, config, clear } = JSON.parse(process.argv[2])
const db = await openDB(name, config)
if (clear) await db[clear].clear()
await db.close()
