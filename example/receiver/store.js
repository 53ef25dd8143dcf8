import Database from 'better-sqlite3'

/** Keeps documents as JSON, and the ids of the events that made them. */
export function openStore(path) {
  const db = new Database(path)
  db.pragma('journal_mode = WAL')
  // The app forgets an event once it is answered, so the commit must outlast a power cut.
  db.pragma('synchronous = FULL')
  db.exec(`
    CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, received_at INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS documents (
      collection TEXT NOT NULL,
      id TEXT NOT NULL,
      body TEXT NOT NULL,
      PRIMARY KEY (collection, id)
    );
  `)
  const remember = db.prepare('INSERT OR IGNORE INTO events VALUES (?, ?)')
  const read = db.prepare('SELECT body FROM documents WHERE collection = ? AND id = ?').pluck()
  const put = db.prepare('INSERT OR REPLACE INTO documents VALUES (?, ?, ?)')
  const remove = db.prepare('DELETE FROM documents WHERE collection = ? AND id = ?')
  const page = db
    .prepare('SELECT body FROM documents WHERE collection = ? AND id > ? ORDER BY id LIMIT ?')
    .pluck()

  /** In `changes`, null stands for a removed field. */
  function merge(collection, id, changes) {
    const fields = { ...JSON.parse(read.get(collection, id) ?? '{}'), ...changes }
    for (const [name, value] of Object.entries(changes)) if (value === null) delete fields[name]
    return fields
  }

  /** Gives whether the event was new. */
  function applyOne({ eventId, op, collection, id, document, changes }) {
    if (remember.run(eventId, Date.now()).changes === 0) return false
    if (op === 'delete') {
      remove.run(collection, id)
    } else {
      // An insert may name a document that is here already, as after a resync. It replaces it.
      const fields = document ?? merge(collection, id, changes)
      put.run(collection, id, JSON.stringify({ ...fields, _id: id }))
    }
    return true
  }

  return {
    /** Ids and changes commit together, so a crash can neither lose an event nor repeat one. */
    apply: db.transaction((events) => events.filter(applyOne).length).immediate,
    documents: (collection, after, limit) =>
      page.all(collection, after, limit).map((body) => JSON.parse(body)),
    close: () => db.close(),
  }
}
