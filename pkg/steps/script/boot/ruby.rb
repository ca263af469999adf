# Loaded before a step's script: gives it its values, and has require_relative start from its home.
# Run as the main file, it first becomes a forker, which does the same in each fork.
$stdout.sync = true # so that a page shows what is printed while the script runs

read_bundle = lambda do |path|
  File.open(path, "rb") do |file|
    records = []
    while (line = file.gets)
      kind, *sizes = line.split
      records << [kind, *sizes.map { |size| file.read(size.to_i).force_encoding("UTF-8") }]
    end
    records
  end
end

# They can be looked up but are not listed: a copy of ENV must still start a program.
extend_env = lambda do |large|
  ENV.singleton_class.prepend(Module.new do
    %i[[] fetch].each do |method|
      define_method(method) { |key, *rest, &block| large.key?(key) ? large[key].call : super(key, *rest, &block) }
    end
    %i[key? has_key? include? member?].each do |method|
      define_method(method) { |key| large.key?(key) || super(key) }
    end
    %i[[]= store delete].each do |method|
      define_method(method) do |key, *rest, &block|
        large.delete(key)
        super(key, *rest, &block)
      end
    end
  end)
end

move_home = lambda do |entry, home|
  Object.define_method(:require_relative) do |name|
    from = caller_locations(1, 1).first
    require File.expand_path(name, from.path == entry ? home : File.dirname(from.absolute_path || from.path))
  end
  Object.send(:private, :require_relative)
end

prepare = lambda do |records|
  $_braidrun = []
  large = {}
  records.each do |kind, name, text|
    case kind
    when "text" then $_braidrun << text
    when "env" then large[name] = -> { text }
    when "later"
      value = nil
      large[name] = -> { value ||= File.binread(text).force_encoding("UTF-8") }
    when "home" then move_home.call(name, text) if File.dirname(name) != text
    when "json"
      require "json"
      $_braidrun << JSON.parse(text, max_nesting: false)
    end
  end
  extend_env.call(large) unless large.empty?
end

if $0 == __FILE__
  Thread.current[:braidrun] = [read_bundle, prepare]
  load ARGV.shift
else
  prepare.call(read_bundle.call(ENV.fetch("BRAIDRUN_BUNDLE")))
end
