// A Vite app with no configuration. The tests drive it through these globals.
import * as taladb from 'taladb'
import * as webdb from 'taladb/webdb'

Object.assign(globalThis, { taladb, webdb, loadSuite: () => import('./suite/index.ts') })
