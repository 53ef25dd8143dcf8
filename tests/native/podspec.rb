# Evaluates the podspec named on the command line against stand-ins for CocoaPods and React
# Native's helpers, and prints what it sets as JSON.
require "json"
require "ostruct"

module Pod
  class Spec < OpenStruct
    def initialize
      super
      yield self
      puts JSON.generate(to_h)
    end
  end
end

def min_ios_version_supported = "15.1"

def install_modules_dependencies(spec)
  spec.depends_on_react_native = true
end

load ARGV.fetch(0)
