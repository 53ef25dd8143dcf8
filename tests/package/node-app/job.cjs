/** Inserts, updates and deletes, and waits until the endpoint has heard of it all. */
module.exports = async function job({ openDB }, name) {
  const webhook = { enabled: true, endpoint: process.argv[2] }
  const db = await openDB(`${name}.db`, { webhook })
  const notes = db.collection('notes')
  await notes.insertMany([{ _id: 'kept' }, { _id: 'gone' }])
  await notes.updateOne({ _id: 'kept' }, { $set: { via: name } })
  await notes.deleteOne({ _id: 'gone' })
  if (!(await db.flushWebhook())) throw new Error(db.webhook.status().lastError)
  await db.close()
}
