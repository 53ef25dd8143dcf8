import { jest } from '@jest/globals'
import { configure } from '@testing-library/react-native'

jest.mock(
  'react-native-safe-area-context',
  () => jest.requireActual('react-native-safe-area-context/jest/mock').default,
)

configure({ asyncUtilTimeout: 15_000 })
