import { act, create } from 'react-test-renderer'
import { openDB } from 'taladb'
import { TalaDBProvider, useTalaDB } from 'taladb/react'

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
