# Loaded before a step's script: gives it its values, and has require_relative start from its home.
$_braidrun = []
large = {}
entry = home = nil

File.open(ENV.fetch("BRAIDRUN_BUNDLE"), "rb") do |file|
  while (line = file.gets)
    kind, *sizes = line.split
    name, text = sizes.map { |size| file.read(size.to_i).force_encoding("UTF-8") }
    case kind
    when "text" then $_braidrun << text
    when "env" then large[name] = text
    when "home" then entry, home = name, text
    when "json"
      require "json"
      $_braidrun << JSON.parse(text, max_nesting: false)
    end
  end
end

# They can be looked up but are not listed: a copy of ENV must still start a program.
unless large.empty?
  ENV.singleton_class.prepend(Module.new do
    %i[[] fetch].each do |method|
      define_method(method) { |key, *rest, &block| large.fetch(key) { super(key, *rest, &block) } }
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

if File.dirname(entry) != home
  Object.define_method(:require_relative) do |name|
    from = caller_locations(1, 1).first
    require File.expand_path(name, from.path == entry ? home : File.dirname(from.absolute_path || from.path))
  end
  Object.send(:private, :require_relative)
end
