// An ordinary app needs no Metro config. This one also bundles the repository's suite and timers.
const { join } = require('node:path')
const { getDefaultConfig } = require('expo/metro-config')

const config = getDefaultConfig(__dirname)
config.watchFolders = [join(__dirname, '../tests/suite'), join(__dirname, '../bench')]
config.resolver.nodeModulesPaths = [join(__dirname, 'node_modules')]

module.exports = config
