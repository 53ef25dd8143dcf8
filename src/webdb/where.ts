import { TalaDBError } from 'taladb'
import type { Index } from './definition'
import {
  bound,
  complement,
  fold,
  sameType,
  startingWith,
  textPrefix,
  TOP,
  union,
  type Range,
} from './keys'
import type { Query } from './query'
import type { Selection } from './scan'
import type { Key } from './types'

/** One array, or the values themselves. */
type List<V> = [values: readonly V[]] | V[]

function valuesOf<V>(list: List<V>): V[] {
  return (list.length === 1 && Array.isArray(list[0]) ? list[0] : list) as V[]
}

/** No record has the key null, as one that holds it is absent from the index. */
function equalTo(keys: (Key | null)[]): Range[] {
  return keys.filter((key) => key !== null).map((key) => startingWith(bound(key)))
}

/** A condition on one index. Each method gives the query, narrowed and in that index's order. */
export class WhereClause<T> {
  /** @internal */
  constructor(
    private readonly index: Index,
    private readonly select: (selection: Selection) => Query<T>,
  ) {}

  above(key: Key): Query<T> {
    return this.in([[bound(key) + TOP, sameType(bound(key))[1]]])
  }

  aboveOrEqual(key: Key): Query<T> {
    return this.in([[bound(key), sameType(bound(key))[1]]])
  }

  below(key: Key): Query<T> {
    return this.in([[sameType(bound(key))[0], bound(key)]])
  }

  belowOrEqual(key: Key): Query<T> {
    return this.in([[sameType(bound(key))[0], bound(key) + TOP]])
  }

  /** Leaves out both bounds unless told. */
  between(
    lower: Key,
    upper: Key,
    options: { includeLower?: boolean; includeUpper?: boolean } = {},
  ): Query<T> {
    const { includeLower, includeUpper, ...rest } = options
    const [unknown] = Object.keys(rest)
    if (unknown)
      throw new TalaDBError(
        'INVALID_ARGUMENT',
        `"${unknown}" is not an option here. Use includeLower, includeUpper.`,
      )
    return this.in([
      [bound(lower) + (includeLower ? '' : TOP), bound(upper) + (includeUpper ? TOP : '')],
    ])
  }

  equals(key: Key | null): Query<T> {
    return this.in(equalTo([key]))
  }

  anyOf(...keys: List<Key>): Query<T> {
    return this.in(equalTo(valuesOf(keys)))
  }

  notEqual(key: Key | null): Query<T> {
    return this.in(complement(equalTo([key])))
  }

  noneOf(...keys: List<Key>): Query<T> {
    return this.in(complement(equalTo(valuesOf(keys))))
  }

  equalsIgnoreCase(text: string): Query<T> {
    return this.anyOfIgnoreCase([text])
  }

  anyOfIgnoreCase(...texts: List<string>): Query<T> {
    return this.in(equalTo(this.texts(texts).map(fold)), true)
  }

  startsWith(prefix: string): Query<T> {
    return this.startsWithAnyOf([prefix])
  }

  startsWithAnyOf(...prefixes: List<string>): Query<T> {
    return this.in(this.texts(prefixes).map(textPrefix))
  }

  startsWithIgnoreCase(prefix: string): Query<T> {
    return this.startsWithAnyOfIgnoreCase([prefix])
  }

  startsWithAnyOfIgnoreCase(...prefixes: List<string>): Query<T> {
    return this.in(this.texts(prefixes).map(fold).map(textPrefix), true)
  }

  private texts(list: List<string>): string[] {
    const texts = valuesOf(list)
    if (!this.index.foldedField) {
      throw new TalaDBError(
        'INVALID_ARGUMENT',
        `"${this.index.name}" is a compound index, whose keys are not text. Use between.`,
      )
    }
    if (texts.every((text) => typeof text === 'string')) return texts
    throw new TalaDBError(
      'INVALID_ARGUMENT',
      `A prefix or a key without case on "${this.index.name}" must be a string.`,
    )
  }

  private in(ranges: Range[], folded = false): Query<T> {
    return this.select({ index: this.index, folded, ranges: union(ranges) })
  }
}
