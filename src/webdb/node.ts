// taladb/webdb on Node.js.

import { FolderArchive } from './sources/folder/archive'
import { PORTABLE } from './sources/portable'
import { webDBWith, type WebDB as Instance } from './webdb'

export * from './public'
export const WebDB = webDBWith({
  ...PORTABLE,
  'file:': (url, db, options) => new FolderArchive(url, db, options),
})
export type WebDB<Records = Record<string, import('taladb').AnyDocument>> = Instance<Records>
