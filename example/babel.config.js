// Metro needs no such file. Jest does, as jest-expo 58 leaves React Native 0.89's transform in place.
module.exports = { presets: ['babel-preset-expo'] }
