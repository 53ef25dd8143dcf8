export type { Query as WebDBQuery } from './query'
export type { Table as WebDBTable } from './table'
export type * from './types'
export type { WhereClause as WebDBWhereClause } from './where'
