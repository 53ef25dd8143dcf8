// taladb/webdb on phones and in browsers.

import { PORTABLE } from './sources/portable'
import { webDBWith, type WebDB as Instance } from './webdb'

export * from './public'
export const WebDB = webDBWith(PORTABLE)
export type WebDB<Records = Record<string, import('taladb').AnyDocument>> = Instance<Records>
