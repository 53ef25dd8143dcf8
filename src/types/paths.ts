// The dotted paths of a document type, and the types that they lead to.

/** The type of a collection that was given none. Any field is allowed in it. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyDocument = Record<string, any>

/** The fields that TalaDB keeps in every document. */
export interface EngineFields {
  _id: string
  /** When the document was last written, in milliseconds since 1970. */
  _changed_at: number
  /** The document's revision: 1 on insert, plus one for each update. */
  _v: number
}

/** A document as it is read. */
export type Stored<T> = T & EngineFields

/** A document as it is written. It may bring its own `_id`. */
export type NewDocument<T> = T extends unknown
  ? { [K in keyof T as K extends keyof EngineFields ? never : K]: T[K] } & Partial<EngineFields>
  : never

type Leaf = string | number | boolean | null | undefined | Date | Uint8Array | Float32Array

/** Paths are checked this many parts deep, which also ends recursive types. */
type Shallower = [never, 0, 1, 2, 3, 4, 5]

/** `Through` says whether a path may skip an array's position to mean any of its elements. */
type PathsOf<T, Through, Depth extends number> = Depth extends 0
  ? T extends Leaf
    ? never
    : string
  : unknown extends T
    ? string
    : T extends Leaf
      ? never
      : T extends readonly (infer Item)[]
        ? | `${number}`
          | `${number}.${PathsOf<Item, Through, Shallower[Depth]>}`
          | (Through extends true ? PathsOf<Item, Through, Shallower[Depth]> : never)
        : {
            [K in keyof T & string]-?: K | `${K}.${PathsOf<T[K], Through, Shallower[Depth]>}`
          }[keyof T & string]

/** A path that a filter, sort, projection or index may name. */
export type Path<T> = PathsOf<T, true, 5> | keyof EngineFields

/** A path that an update may name: it leads to one place. */
export type UpdatePath<T> = Exclude<PathsOf<T, false, 5>, keyof EngineFields>

type Member<T, K extends string> = unknown extends T
  ? T
  : T extends readonly (infer Item)[]
    ? K extends `${number}`
      ? Item
      : Member<Item, K>
    : T extends Leaf
      ? never
      : K extends keyof T
        ? T[K]
        : never

export type ValueAt<T, P> = P extends `${infer First}.${infer Rest}`
  ? ValueAt<Member<T, First>, Rest>
  : P extends string
    ? Member<T, P>
    : never

export type ItemOf<V> = unknown extends V ? V : V extends readonly (infer Item)[] ? Item : never
