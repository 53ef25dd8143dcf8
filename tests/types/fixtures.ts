// These files are compiled against the built declarations, and never run.

import type { Collection, Database } from 'taladb'

export interface Note {
  title: string
  stars: number
  priority: 1 | 2 | 3
  due?: Date | null
  tags: string[]
  frozen?: readonly string[]
  author: { name: string; address?: { city: string; zip: number } }
  items: { sku: string; qty: number }[]
  scores?: Record<string, { best: number }>
  grid?: number[][]
  extra?: unknown
}

export declare const db: Database
export declare const notes: Collection<Note>

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false

/** `typeOf(value).is<T>(true)` compiles only if the value's type is exactly `T`. */
export declare function typeOf<A>(value: A): { is<B>(proof: Same<A, B>): void }
