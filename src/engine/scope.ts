/** Judges documents before they are stored. It throws, or returns a promise if it must wait. */
export type Judge = (documents: object[]) => Promise<unknown> | undefined

/** Where a collection's requests go: to the database, or into a transaction. */
export interface Scope {
  /** Whether writes make events, unless a call says otherwise. */
  readonly report: boolean
  read<T>(body: string, isLookup?: boolean): Promise<T>
  /** A body that awaits a validator keeps its place among the writes. */
  write<T>(body: string | Promise<string>): Promise<T>
  /** Runs `body` only if `judge` accepts the documents that `preview` says it would store. */
  writeJudged<T>(preview: string, judge: Judge, body: string): Promise<T>
}
