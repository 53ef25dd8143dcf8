import { useContext, useEffect, useRef, useSyncExternalStore } from 'react'
import { TalaDBError } from 'taladb'
import type { Collection } from '../types/collection'
import { fingerprint, sameCollection, useKept } from './identity'
import { DatabaseContext, provided } from './provider'

export interface QueryResult<Data> {
  /** `[]`, `null` or `0` while loading and after an error. */
  data: Data
  /** True until the present arguments have their first result or error. */
  loading: boolean
  error: TalaDBError | null
}

type OnError = (error: TalaDBError) => void
type Start<Data> = (from: Collection, onData: (data: Data) => void, onError: OnError) => () => void

/** A store serves one query for all its life, so it cannot show the rows of another. */
function createStore<Data>(empty: Data, collection: () => Collection, start: Start<Data>) {
  const initial: QueryResult<Data> = { data: empty, loading: true, error: null }
  let result = initial
  return {
    read: () => result,
    readOnServer: () => initial,
    subscribe: (onChange: () => void): (() => void) => {
      const settle = (data: Data, error: TalaDBError | null): void => {
        result = { data, loading: false, error }
        onChange()
      }
      const onError: OnError = (error) => settle(empty, error)
      try {
        return start(collection(), (data) => settle(data, null), onError)
      } catch (error) {
        if (!(error instanceof TalaDBError)) throw error
        onError(error)
        return () => {}
      }
    },
  }
}

const RESTLESS =
  'TalaDB: A query differs at each render, so it never loads. Keep values like new Date() in state.'

/** Follows the subscription that `start` makes, anew when `source` or `query` differs in value. */
export function useLiveResult<Data>(
  source: unknown,
  query: unknown[],
  empty: Data,
  start: Start<Data>,
): QueryResult<Data> {
  const context = useContext(DatabaseContext)
  const isCollection = typeof (source as Collection | undefined)?.subscribe === 'function'
  const db = isCollection ? undefined : provided(context)
  const collection = (): Collection => db?.collection(source as string) ?? (source as Collection)
  const key = fingerprint(query)
  const store = useKept(
    () => ({ db, source, key, ...createStore(empty, collection, start) }),
    (kept) => kept.key === key && kept.db === db && sameCollection(kept.source, source),
  )
  const result = useSyncExternalStore(store.subscribe, store.read, store.readOnServer)
  const misses = useRef(0)
  useEffect(() => {
    if (!result.loading) misses.current = 0
    return () => {
      // Results that came, with none of them rendered.
      if (result.loading && !store.read().loading && ++misses.current === 20) console.warn(RESTLESS)
    }
  }, [store, result])
  return result
}
