import type { Collection, Filter, Stored } from 'taladb'
import * as v from 'valibot'
import { z } from 'zod'
import { db, type Note, notes, typeOf } from './fixtures'

type Shape = { kind: 'circle'; radius: number } | { kind: 'square'; side: number }
type Json = string | number | null | Json[] | { [key: string]: Json }
interface Tree {
  label: string
  left?: Tree
  children: Tree[]
  data?: Json
}

export async function unions(shapes: Collection<Shape>) {
  shapes.insert({ _id: 'a', kind: 'square', side: 1 })
  shapes.updateOne({ kind: { $in: ['circle', 'square'] }, radius: 1 }, { $inc: { side: 1 } })
  const shape = await shapes.findOne()
  if (shape?.kind === 'circle') typeOf(shape.radius).is<number>(true)
  // @ts-expect-error a field of the other member
  shapes.insert({ kind: 'square', radius: 1 })
  // @ts-expect-error no such member
  shapes.find({ kind: 'line' })
}

export function recursive(trees: Collection<Tree>) {
  trees.find({ 'left.left.children.label': 'a', 'data.a.0.b': { $gt: 1 } })
  trees.updateOne({}, { $push: { 'children.0.children': { label: 'a', children: [] } } })
  // @ts-expect-error unknown field
  trees.find({ 'lfet.label': 'a' })
}

export async function untyped(note: Note) {
  db.collection<unknown>('any').updateOne({}, { $set: note })
  const any = db.collection('any')
  any.insert(note)
  any.updateOne({ 'a.b': { $gt: 1 } }, { $set: note, $inc: { n: 1 }, $pull: { a: { b: 1 } } })
  any.createIndex('a.b')
  const found = await any.find({}, { sort: { a: 1 }, projection: { a: 1 } })
  typeOf(found[0]!._id).is<string>(true)
}

export async function generic<T>(
  all: Collection<T>,
  one: T,
  part: Partial<T>,
  filter: Filter<T>,
  key: keyof T & string,
) {
  const _id = await all.insert(one)
  all.updateOne({ _id }, { $set: part })
  all.replaceOne({ _id }, one)
  all.deleteMany({})
  all.updateOne({ _v: 1 }, { $inc: { [key]: 1 } })
  all.createIndex(key)
  const found = await all.find({ $and: [filter] }, { sort: { _changed_at: -1 } })
  typeOf(found).is<Stored<T>[]>(true)
  return found
}

export async function inferred(note: Note) {
  typeOf(await generic(notes, note, {}, { stars: 1 }, 'title')).is<Stored<Note>[]>(true)
  const loose: Collection = notes
  return loose
}

export async function schemas() {
  const schema = z.object({ title: z.string(), done: z.boolean().default(false) })
  const zods = db.collection('a', { schema })
  zods.insert({ title: 'a' })
  typeOf((await zods.find({ done: true }))[0]!.done).is<boolean>(true)
  db.collection<z.output<typeof schema>>('a', { schema })
  const valibots = db.collection('a', { schema: v.object({ n: v.optional(v.number(), 0) }) })
  valibots.insert({})
  typeOf((await valibots.find())[0]!.n).is<number>(true)
  // @ts-expect-error missing field
  zods.insert({ done: true })
  // @ts-expect-error wrong operand
  valibots.find({ n: 'a' })
  // @ts-expect-error a schema of other documents
  db.collection<Note>('a', { schema })
}

export function transactions() {
  return db.transaction(async (tx) => {
    typeOf(await tx.collection<Note>('notes').find()).is<Stored<Note>[]>(true)
    // @ts-expect-error unknown field
    tx.collection<Note>('notes').find({ titel: 'a' })
  })
}

interface Team {
  name: string
  members?: User[]
  projects?: Project[]
  tasks?: Task[]
}
interface User {
  email: string
  team?: Team
  projects?: Project[]
  tasks?: Task[]
}
interface Project {
  code: string
  team?: Team
  owners?: User[]
  tasks?: Task[]
}
interface Task {
  done: boolean
  team?: Team
  users?: User[]
  project?: Project
}

export function mutuallyRecursive(teams: Collection<Team>) {
  teams.updateOne({ 'members.tasks.done': true }, { $set: { 'tasks.0.project.code': 'a' } })
  // @ts-expect-error unknown path
  teams.find({ 'members.mail': 'a' })
}
