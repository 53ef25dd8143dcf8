import { act, create } from 'react-test-renderer'
import { openDB } from 'taladb'
import { TalaDBProvider, useFind, useTalaDB } from 'taladb/react'

test.each([1, 2])('taladb/react opens the database that the test wrote (%i)', async () => {
  await (await openDB('app.db')).collection('notes').insert({ title: 'hello' })
  let provided
  function Screen() {
    provided = useTalaDB()
    return null
  }
  const app = (
    <TalaDBProvider name="app.db">
      <Screen />
    </TalaDBProvider>
  )
  await act(async () => create(app))
  while (!provided) await act(() => new Promise(setImmediate))
  expect(await provided.collection('notes').count()).toBe(1)
})

test('a collection that is written inline is the same query at each render', async () => {
  const db = await openDB('app.db')
  await db.collection('notes').insert({ _id: 'a' })
  const results = []
  function Screen() {
    results.push(useFind(db.collection('notes')))
    return null
  }
  await act(async () => create(<Screen />))
  while (results.at(-1).loading) await act(() => new Promise(setImmediate))
  expect(results).toMatchObject([{ loading: true }, { data: [{ _id: 'a' }] }])
})
