import { openDB, TalaDBModule } from 'taladb'

const fetch = jest.fn(async () => ({ status: 200 }))
const webhook = { enabled: true, endpoint: 'http://127.0.0.1:1/', fetch }
TalaDBModule.initialize('app.db', { webhook })

test.each([1, 2])('a module-level initialize configures every test (%i)', async (run) => {
  const db = await openDB('app.db')
  await db.collection('notes').insert({ _id: 'a' })
  await db.flushWebhook()
  expect(fetch).toHaveBeenCalledTimes(run)
  expect(db.webhookStats()).toEqual({ pending: 0, delivered: 1, failed: 0, dropped: 0 })
})
