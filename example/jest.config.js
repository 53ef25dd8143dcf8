// Leaves Node's `fetch` in place. Expo's has no native side here, and the self-test needs a real one.
process.env.EXPO_PUBLIC_USE_RN_FETCH = '1'

module.exports = {
  preset: 'jest-expo',
  setupFilesAfterEnv: ['taladb/jest', '<rootDir>/tests/setup.js'],
  restoreMocks: true,
  roots: ['<rootDir>/tests'],
  testTimeout: 60_000,
  // These two are for the suite and the timers, which lie outside this folder.
  modulePaths: ['<rootDir>/node_modules'],
  transform: { '\\.mjs$': 'babel-jest' },
}
