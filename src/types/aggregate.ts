import type { AnyDocument } from './paths'
import type { Filter } from './query'

/** A field path such as '$price', a literal, or an operator over expressions. */
export type Expression = unknown

type Accumulator = {
  [
    Name in '$sum' | '$avg' | '$min' | '$max' | '$first' | '$last' | '$push' | '$addToSet'
  ]?: Expression
}

/** Each stage reads what the one before it gave, so field names are not checked. */
export type Stage =
  | { $match: Filter<AnyDocument> }
  | { $group: { _id: Expression } & Record<string, Accumulator | string | number | null | object> }
  | { $sort: Record<string, 1 | -1> }
  | { $skip: number }
  | { $limit: number }
  | { $project: Record<string, Expression> }
  | {
      $unwind:
        string | { path: string; preserveNullAndEmptyArrays?: boolean; includeArrayIndex?: string }
    }
  | { $count: string }

export type Pipeline = readonly Stage[]
