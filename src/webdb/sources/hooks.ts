// What built-in archives are told beyond `Archive`. Symbols, so that no app's method is mistaken for one.

import type { Archive } from '../types'

export const ON_INDEX_FILE = Symbol()

export interface HookedArchive extends Archive {
  /** A file is about to get its record outside a pass. */
  [ON_INDEX_FILE]?(path: string): Promise<void>
}
