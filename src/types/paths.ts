// The dotted paths of a document type, and the types that they lead to.

/** The type of a collection that was given none. Any field is allowed in it. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyDocument = Record<string, any>

/** The fields that TalaDB keeps in every document. */
export interface EngineFields {
  _id: string
  /** When the document was last written, in milliseconds since 1970. */
  _changed_at: number
  /** How many times the document has been written, its insert included. */
  _v: number
}

/** A document as it is read. */
export type Stored<T> = T & EngineFields

type WithOwnId<T> = T extends unknown
  ? { [K in keyof T as K extends keyof EngineFields ? never : K]: T[K] } & Partial<EngineFields>
  : never

// The union's plain member is for generic code, where the compiler cannot work out the other one.

/** A document as it is written. It may bring its own `_id`. */
export type NewDocument<T> = T | WithOwnId<T>

export type Leaf = string | number | boolean | null | undefined | Date | Uint8Array | Float32Array

export type ItemOf<V> = unknown extends V ? V : V extends readonly (infer Item)[] ? Item : never

/** A path, with the type that it leads to. */
export type Field = [path: string, value: unknown]

type Unchecked = [string, unknown]

type Under<Key extends string, F> = F extends Field ? [`${Key}.${F[0]}`, F[1]] : never
type ValueOf<F> = F extends Field ? F[1] : never

type Among<T, Above extends unknown[]> = {
  [At in keyof Above]: [T, keyof T] extends [Above[At], keyof Above[At]]
    ? [Above[At], keyof Above[At]] extends [T, keyof T]
      ? true
      : never
    : never
}[number]

/**
 * `Through` says whether a path may skip an array's position to mean any of its elements. `Above`
 * is the types that lead here. Checking ends where a type holds itself, or 8 levels down, since the
 * number of paths would grow exponentially.
 */
type Walk<T, Through, Above extends unknown[]> = unknown extends T
  ? Unchecked
  : T extends Leaf
    ? never
    : Above['length'] extends 8
      ? Unchecked
      : T extends readonly (infer Item)[]
        ? Elements<Item, FieldsOf<Item, Through, [...Above, never]>, Through>
        : true extends Among<T, Above>
          ? Unchecked
          : [keyof T] extends [never]
            ? Unchecked
            : Members<T, Through, [...Above, T]>

// For a type parameter, `infer` makes the compiler settle for `Field`. Without it, the compiler
// unfolds the walk in search of a constraint, which takes minutes.
type FieldsOf<T, Through, Above extends unknown[]> =
  Walk<T, Through, Above> extends infer F extends Field ? F : never

// A key must satisfy every pattern that it fits. "a.b" fits `string` and "0.1" fits `${number}`,
// so such a pattern also admits what lies below it.
type Elements<Item, Inner, Through> =
  | [`${number}`, Item | ItemOf<Item>]
  | Under<`${number}`, Inner>
  | (Through extends true
      ? Inner extends Field
        ? string extends Inner[0]
          ? [string, Inner[1] | Item]
          : Inner
        : never
      : never)

type Members<T, Through, Above extends unknown[]> = string extends keyof T
  ? [string, T[keyof T] | ValueOf<FieldsOf<T[keyof T], Through, Above>>]
  : Named<T, keyof T, Through, Above>

type Named<T, K extends keyof T, Through, Above extends unknown[]> = K extends string | number
  ? [`${K}`, T[K]] | Under<`${K}`, FieldsOf<T[K], Through, Above>>
  : never

/** What a filter, sort, projection or index may name. */
export type ReadField<T> = FieldsOf<T, true, []>

/** What an update may name: each path leads to one place. */
export type WriteField<T> = FieldsOf<T, false, []>

/** A path that a filter, sort, projection or index may name. */
export type Path<T> = ReadField<T>[0] | (keyof T & string) | keyof EngineFields
