// Filters, updates, sorts and projections, checked against a document type.

import type { EngineFields, ItemOf, Path, Stored, UpdatePath, ValueAt } from './paths'

/** `Then` if a field of type `V` can hold a `Kind`. */
type If<V, Kind, Then> = unknown extends V
  ? Then
  : [Extract<V, Kind>] extends [never]
    ? never
    : Then

type Present<V> = Exclude<V, undefined>

/** A field matches by its whole value or, if it is an array, by any element. */
type Matched<V> = Present<V | ItemOf<V>>

type Operand<V> = Matched<V> | null
type Pattern<V> = If<Matched<V>, string, RegExp>
type IfArray<V, Then> = If<V, readonly unknown[], Then>

/** A condition on one element of an array. */
type ElementCondition<Item> =
  Operators<Item> | (Item extends Date ? never : Item extends object ? Filter<Item> : never)

export interface Operators<V> {
  $eq?: Operand<V>
  $ne?: Operand<V>
  $gt?: Matched<V>
  $gte?: Matched<V>
  $lt?: Matched<V>
  $lte?: Matched<V>
  $in?: readonly (Operand<V> | Pattern<V>)[]
  $nin?: readonly (Operand<V> | Pattern<V>)[]
  $exists?: boolean
  $regex?: If<Matched<V>, string, string | RegExp>
  $options?: If<Matched<V>, string, string>
  $size?: IfArray<V, number>
  $all?: IfArray<
    V,
    readonly (ItemOf<V> | Pattern<V> | { $elemMatch: ElementCondition<ItemOf<V>> })[]
  >
  $elemMatch?: IfArray<V, ElementCondition<ItemOf<V>>>
  $not?: Operators<V> | Pattern<V>
}

type Condition<V> = Operand<V> | Pattern<V> | Operators<V>

interface Logic<T> {
  $and?: readonly Filter<T>[]
  $or?: readonly Filter<T>[]
  $nor?: readonly Filter<T>[]
  $not?: Filter<T>
}

export type Filter<T> = string extends keyof T
  ? Record<string, unknown>
  : { [P in Path<T>]?: Condition<ValueAt<Stored<T>, P>> } & Logic<T>

type Each<Item> = Item | { $each: readonly Item[] }

export interface Update<T> {
  $set?: { [P in UpdatePath<T>]?: ValueAt<T, P> | undefined } & Partial<EngineFields>
  /** Like `$set`, but only when an upsert inserts. */
  $setOnInsert?: Update<T>['$set']
  $unset?: { [P in UpdatePath<T>]?: true | 1 | '' }
  $inc?: { [P in UpdatePath<T>]?: If<ValueAt<T, P>, number, number> }
  $mul?: Update<T>['$inc']
  $min?: { [P in UpdatePath<T>]?: Present<ValueAt<T, P>> }
  $max?: Update<T>['$min']
  $push?: { [P in UpdatePath<T>]?: IfArray<ValueAt<T, P>, Each<ItemOf<ValueAt<T, P>>>> }
  $addToSet?: Update<T>['$push']
  $pull?: {
    [P in UpdatePath<T>]?: IfArray<
      ValueAt<T, P>,
      ItemOf<ValueAt<T, P>> | Pattern<ValueAt<T, P>> | ElementCondition<ItemOf<ValueAt<T, P>>>
    >
  }
  $pop?: { [P in UpdatePath<T>]?: IfArray<ValueAt<T, P>, 1 | -1> }
  $rename?: { [P in UpdatePath<T>]?: string }
}

export type Sort<T> = { [P in Path<T>]?: 1 | -1 }

export type Projection<T> = { [P in Path<T>]?: 0 | 1 | boolean }

type Chosen<P, Choice> = { [K in keyof P]-?: P[K] extends Choice ? K : never }[keyof P]
type Root<P> = P extends `${infer First}.${string}` ? First : P
type Keep<D, Paths, Dropped> = {
  [K in keyof D as K extends Exclude<Root<Paths> | '_id', Dropped> ? K : never]: K extends
    Paths | '_id'
    ? D[K]
    : Partial<D[K]>
}

/** What is left of a document after a projection. */
export type Projected<T, P> = [P] extends [undefined]
  ? Stored<T>
  : string extends keyof T
    ? Stored<T>
    : [Chosen<P, 1 | true>] extends [never]
      ? Omit<Stored<T>, Chosen<P, 0 | false>>
      : Keep<Stored<T>, Chosen<P, 1 | true>, Chosen<P, 0 | false>>
