import {
  createContext,
  createElement,
  Fragment,
  useContext,
  useSyncExternalStore,
  type ReactElement,
  type ReactNode,
} from 'react'
import { TalaDBError } from 'taladb'
import type { Database, OpenOptions } from '../types/database'
import { useKept } from './identity'
import { createOpener } from './opener'

interface GivenProps {
  /** An open database. Whoever opened it closes it. */
  db: Database
  name?: undefined
  options?: undefined
  fallback?: undefined
  children?: ReactNode
}

interface NamedProps {
  db?: undefined
  /** The provider opens this database, and closes it when it unmounts or the name changes. */
  name: string
  /** Read once for each name. */
  options?: OpenOptions | undefined
  /** Shown while the database opens, and on a server. */
  fallback?: ReactNode
  children?: ReactNode
}

export type TalaDBProviderProps = GivenProps | NamedProps

export const DatabaseContext = createContext<Database | undefined>(undefined)

function NamedProvider({ name, options, fallback, children }: NamedProps): ReactElement {
  const opener = useKept(
    () => createOpener(name, options),
    (kept) => Object.is(kept.name, name),
  )
  const state = useSyncExternalStore(opener.subscribe, opener.read, () => undefined)
  if (!state) return createElement(Fragment, null, fallback)
  if ('error' in state) throw state.error
  return createElement(DatabaseContext.Provider, { value: state.db }, children)
}

/** Gives a database to the hooks below it. A failure to open goes to the nearest error boundary. */
export function TalaDBProvider(props: TalaDBProviderProps): ReactElement {
  if (!props.db && props.name !== undefined) return createElement(NamedProvider, props)
  if (typeof props.db?.collection !== 'function' || props.name !== undefined) {
    const message = 'TalaDBProvider takes either "db", the awaited result of openDB, or "name".'
    throw new TalaDBError('INVALID_ARGUMENT', message)
  }
  return createElement(DatabaseContext.Provider, { value: props.db }, props.children)
}

export function provided(db: Database | undefined): Database {
  if (db) return db
  const message = 'This hook has no database. Render its component inside a <TalaDBProvider>.'
  throw new TalaDBError('INVALID_ARGUMENT', message)
}

/** The nearest provider's database. */
export function useTalaDB(): Database {
  return provided(useContext(DatabaseContext))
}
