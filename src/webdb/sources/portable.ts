import type { Opener } from '../source-list'
import { LocalArchive } from './local'
import { SiteArchive } from './site'

const openSite: Opener = (...given) => new SiteArchive(...given)

/** The sources that every host has, by scheme. */
export const PORTABLE: Record<string, Opener> = {
  'local:': (url, db) => new LocalArchive(url, db),
  'http:': openSite,
  'https:': openSite,
}
