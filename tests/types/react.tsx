import type { Stored } from 'taladb'
import { TalaDBProvider, useCount, useFind, useFindOne } from 'taladb/react'
import { db, type Note, notes, typeOf } from './fixtures'

export function Hooks() {
  typeOf(useFind(notes, { stars: 1 }).data).is<Stored<Note>[]>(true)
  typeOf(useFindOne<Note>('notes').data).is<Stored<Note> | null>(true)
  typeOf(useCount('notes', { any: 1 }).data).is<number>(true)
  const titles = useFind(notes, {}, { projection: { title: 1 }, sort: { stars: 1 } })
  typeOf(titles.data).is<{ _id: string; title: string }[]>(true)
  const first = useFindOne(notes, {}, { projection: { title: 1 } })
  typeOf(first.data).is<{ _id: string; title: string } | null>(true)
  typeOf(useFind('notes', { a: 1 }, { sort: { b: 1 }, projection: { c: 1 } }).data[0]!.c).is<any>(
    true,
  )
  // @ts-expect-error unknown field
  useFind(notes, { titel: 'a' })
  // @ts-expect-error wrong operand
  useCount<Note>('notes', { stars: 'a' })
  // @ts-expect-error unknown sort key
  useFindOne(notes, {}, { sort: { titel: 1 } })
  return <TalaDBProvider name="app.db" fallback="Opening" />
}

// @ts-expect-error either db or name
export const both = <TalaDBProvider db={db} name="app.db" />
