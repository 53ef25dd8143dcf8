import type { Opener } from '../source-list'
import { LocalArchive } from './local'

/** The sources that every host has, by scheme. */
export const PORTABLE: Record<string, Opener> = {
  'local:': (url, db) => new LocalArchive(url, db),
}
