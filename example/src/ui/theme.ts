import { useColorScheme } from 'react-native'

const light = {
  page: '#F7F5F0',
  card: '#FFFFFF',
  line: '#E4E0D6',
  text: '#1E1C19',
  muted: '#6A655B',
  accent: '#3B47B8',
  accentWash: '#E6E7F8',
  onAccent: '#FFFFFF',
  good: '#1D6F47',
  caution: '#8A5600',
  danger: '#B3261E',
}

export type Colors = typeof light

const dark: Colors = {
  page: '#131318',
  card: '#1E1E26',
  line: '#32323E',
  text: '#F1EFEA',
  muted: '#A5A3AE',
  accent: '#AEB6FF',
  accentWash: '#292B48',
  onAccent: '#15173A',
  good: '#72D3A0',
  caution: '#F0BE62',
  danger: '#FF9D94',
}

export const space = { xs: 4, s: 8, m: 12, l: 20, xl: 32 }
export const TOUCH_SIZE = 48

export const typography = {
  title: { fontSize: 30, lineHeight: 36, fontWeight: '700', letterSpacing: -0.6 },
  heading: { fontSize: 18, lineHeight: 24, fontWeight: '600', letterSpacing: -0.2 },
  body: { fontSize: 16, lineHeight: 23 },
  action: { fontSize: 15, lineHeight: 20, fontWeight: '600' },
  caption: { fontSize: 13, lineHeight: 18 },
} as const

export function useColors(): Colors {
  return useColorScheme() === 'dark' ? dark : light
}
