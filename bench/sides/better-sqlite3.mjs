// JSON rows and expression indexes, with every statement prepared once.
import { requirePeer } from '../peers/load.mjs'

export function open(path) {
  const db = new (requirePeer('better-sqlite3'))(path)
  // TalaDB's default durability.
  db.pragma('journal_mode = WAL')
  db.pragma('synchronous = FULL')
  db.exec(`CREATE TABLE cities (id TEXT PRIMARY KEY, doc TEXT NOT NULL);
           CREATE INDEX by_country ON cities (doc ->> 'country');
           CREATE INDEX by_lat ON cities (doc ->> 'lat');`)

  const select = (condition) => {
    const statement = db.prepare(`SELECT doc FROM cities WHERE ${condition}`).pluck()
    return (...values) => statement.all(...values).map((text) => JSON.parse(text))
  }
  const add = db.prepare('INSERT INTO cities VALUES (?, ?)')
  const insert = (document) => add.run(document._id, JSON.stringify(document))
  const get = db.prepare('SELECT doc FROM cities WHERE id = ?').pluck()
  const mark = db.prepare(
    `UPDATE cities SET doc = json_set(doc, '$.visited', json('true')) WHERE doc ->> 'country' IN (?, ?)`,
  )
  return {
    insertMany: db.transaction((documents) => documents.forEach(insert)),
    insert,
    get: (id) => JSON.parse(get.get(id)),
    between: select(`doc ->> 'lat' >= ? AND doc ->> 'lat' < ?`),
    scan: select(`doc ->> 'admin1' = ? AND doc ->> 'lng' > ?`),
    scanNumbers: select(`doc ->> 'lng' > ? AND doc ->> 'lng' < ? AND doc ->> 'admin2' != ''`),
    mark: (...countries) => mark.run(countries).changes,
    inCountry: select(`doc ->> 'country' = ?`),
    close: () => db.close(),
  }
}
