// Guards writes with any validator that implements Standard Schema, version 1.

import type { Expectation } from './arguments'
import { messageOf, TalaDBError } from './errors'
import { isObject } from './values/encode'

export interface SchemaIssue {
  readonly message: string
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined
}

type Verdict<Output = unknown> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly SchemaIssue[] }

/** A Standard Schema validator, as Zod, Valibot and ArkType make them. */
export interface Schema<Output = unknown, Input = unknown> {
  readonly '~standard': {
    readonly version: 1
    readonly validate: (value: unknown) => Verdict<Output> | Promise<Verdict<Output>>
    readonly types?: { readonly input: Input; readonly output: Output } | undefined
  }
}

export const SCHEMA: Expectation = {
  what: 'a Standard Schema validator, such as one from Zod or Valibot',
  test: (value) => typeof (value as Schema | null)?.['~standard']?.validate === 'function',
}

type Soon<T> = T | Promise<T>

function isPromise<T>(value: Soon<T>): value is Promise<T> {
  return typeof (value as Promise<T> | undefined)?.then === 'function'
}

/** Stays synchronous if it can, so that a synchronous validator never reorders calls. */
export function then<T, U>(value: Soon<T>, next: (value: T) => Soon<U>): Soon<U> {
  return isPromise(value) ? value.then(next) : next(value)
}

function refusal(issues: readonly SchemaIssue[], position: number | undefined): TalaDBError {
  // A validator's own messages can quote the value, so they go in `cause` alone.
  const paths = issues.map(({ path = [] }) => {
    const keys = path.map((part) => String(typeof part === 'object' ? part.key : part))
    return keys.length > 0 ? JSON.stringify(keys.join('.')) : 'its top level'
  })
  const where = position === undefined ? '' : ` at position ${position}`
  const message = `The schema refused the document${where}, at ${[...new Set(paths)].join(', ')}.`
  return new TalaDBError('VALIDATION_FAILED', `${message} "cause" holds its issues.`, {
    cause: issues,
  })
}

function run(schema: Schema, value: unknown): Soon<Verdict> {
  const fail = (cause: unknown): never => {
    throw new TalaDBError('VALIDATION_FAILED', `The schema threw: ${messageOf(cause)}`, { cause })
  }
  try {
    const verdict = schema['~standard'].validate(value)
    return isPromise(verdict) ? verdict.catch(fail) : verdict
  } catch (error) {
    return fail(error)
  }
}

function judge(schema: Schema, document: unknown): Soon<Verdict> {
  if (!isObject(document)) return { value: document }
  const fields = { ...document }
  delete fields._v
  delete fields._changed_at
  const { _id, ...withoutId } = fields
  if (_id === undefined) return run(schema, withoutId)
  // One schema may require `_id`, and a strict one may not know it. Both must work.
  return then(run(schema, fields), (first) =>
    then(first.issues ? run(schema, withoutId) : first, (verdict): Verdict => {
      if (!verdict.issues) {
        return { value: isObject(verdict.value) ? { _id, ...verdict.value } : verdict.value }
      }
      return first.issues && first.issues.length <= verdict.issues.length ? first : verdict
    }),
  )
}

/** The documents as the schema outputs them, with its defaults and conversions applied. */
export function validate(schema: Schema, documents: readonly unknown[]): Soon<unknown[]> {
  const verdicts = Array.from(documents, (document) => judge(schema, document))
  return then(verdicts.some(isPromise) ? Promise.all(verdicts) : (verdicts as Verdict[]), (all) =>
    all.map((verdict, at) => {
      if (verdict.issues) throw refusal(verdict.issues, all.length > 1 ? at : undefined)
      return verdict.value
    }),
  )
}

export function judgeWith(schema: Schema): (documents: object[]) => Promise<unknown> | undefined {
  return (documents) => {
    const result = validate(schema, documents)
    return isPromise(result) ? result : undefined
  }
}
