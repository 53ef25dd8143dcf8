// What built-in archives are told beyond `Archive`. A symbol cannot clash with an app's method.

import type { Archive } from '../types'

export const ON_INDEX_FILE = Symbol()

export interface HookedArchive extends Archive {
  /** A file is about to get its record outside a pass. */
  [ON_INDEX_FILE]?(path: string): Promise<void>
}
