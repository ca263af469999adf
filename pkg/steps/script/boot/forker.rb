# A warm Ruby that forks for each step. Go's proc.Forker describes the protocol.
# Only a fork reads a step's values, so no step can find those of another in its memory.
# It is all lambdas, as a script must find no method or constant of ours.
require "socket.so"
read_bundle, prepare = Thread.current[:braidrun]
Thread.current[:braidrun] = nil

answer = lambda do |line, tag, number = 0|
  line.syswrite([tag, number].pack("aV"))
rescue SystemCallError
  nil
end

# A script that the parser has anything to say about is left to a plain start, which says it right.
compile = lambda do |path|
  said = []
  said.define_singleton_method(:write) { |*text| concat(text).size }
  $stderr = said
  code = RubyVM::InstructionSequence.compile_file(path)
  $stderr = STDERR
  said.empty? ? code : raise(said.join)
end

become = lambda do |bundle, stdout, stderr, line|
  begin
    Process.setsid
    ENV["BRAIDRUN_BUNDLE"] = bundle
    records = read_bundle.call(bundle)
    records.each do |kind, name, text|
      ENV[name] = text if kind == "set"
      Dir.chdir(name) if kind == "dir"
    end
    $0 = entry = records.assoc("home")[1]
    code = compile.call(entry)
  rescue StandardError, ScriptError
    answer.call(line, "D")
    exit!(0)
  end
  answer.call(line, "P", Process.pid) or exit!(0)
  { STDOUT => stdout, STDERR => stderr }.each { |own, given| own.reopen(IO.for_fd(given.fileno, "w", autoclose: false)) }
  STDOUT.sync = STDERR.sync = true
  [stdout, stderr, line].each(&:close)
  prepare.call(records)
  code
end

# Returns only in a fork, with the step's code.
serve = lambda do |launched|
  # What Ruby read as it started. Installing a gem changes one of them.
  paths = [RbConfig.ruby, *Gem.path.map { |dir| File.join(dir, "specifications") }]
  stamp = -> { paths.map { |path| File.exist?(path) ? File.ctime(path).to_r * 10**9 : 0 } }
  stamps = stamp.call
  # File times are coarse, and a change may have come while Ruby was starting.
  exit!(1) if stamps.max > launched - 10**7 || Thread.list.size > 1
  GC.start # or each fork would sweep the garbage of the start

  control, waiting = UNIXSocket.for_fd(3), {}
  loop do
    bundle, _, _, rights = control.__send__(:__recvmsg, 8192, 0, 64, true) # recvmsg, which only socket.rb adds
    break if bundle.nil? || bundle.empty?

    streams = rights&.unix_rights || []
    next streams.each(&:close) if streams.size < 3 || stamp.call != stamps

    line = streams[2]
    waiting.select! { |_, waiter| waiter.alive? }
    unless (pid = fork)
      [control, *waiting.keys].each(&:close)
      return become.call(bundle, *streams)
    end
    streams[0, 2].each(&:close)
    waiting[line] = Thread.new do
      answer.call(line, "S", Process.wait2(pid)[1].to_i)
      line.close
    end
  end
  waiting.each_value(&:join)
  exit!(0)
end

code = serve.call(Integer(ARGV.shift))
begin
  code.eval
rescue Exception => e
  # An error that ends the script is shown without the frames of these files.
  error = e
  while error && !error.frozen?
    error.set_backtrace(error.backtrace&.reject { |frame| frame.start_with?(File.dirname(__FILE__) + "/boot-") })
    error = error.cause
  end
  raise
end
