-- Loaded before a step's script: gives it its values, and has require look in its home too.
local escapes = { b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }
local words = { ["true"] = true, ["false"] = false }

local function encode(code)
  if code < 0x80 then return string.char(code) end
  local tail, room = "", 0x40
  while code >= room do
    tail, code, room = string.char(0x80 + code % 0x40) .. tail, math.floor(code / 0x40), math.floor(room / 2)
  end
  return string.char(0x100 - 2 * room + code) .. tail
end

local function parse_string(json, at)
  local pieces = {}
  while true do
    local stop = json:find('["\\]', at)
    pieces[#pieces + 1] = json:sub(at, stop - 1)
    if json:sub(stop, stop) == '"' then return table.concat(pieces), stop + 1 end
    local letter = json:sub(stop + 1, stop + 1)
    at = stop + 2
    if letter == "u" then
      local code, low = tonumber(json:sub(at, at + 3), 16), json:match("^\\u([dD][c-fC-F]%x%x)", at + 4)
      at = at + 4
      if low and code >= 0xD800 and code < 0xDC00 then
        code, at = 0x10000 + (code - 0xD800) * 0x400 + tonumber(low, 16) - 0xDC00, at + 6
      end
      pieces[#pieces + 1] = encode(code)
    else
      pieces[#pieces + 1] = escapes[letter] or letter
    end
  end
end

-- The JSON is known to be valid, so commas and colons can be passed like spaces. null is nil.
local function parse(json, at)
  at = json:find("[^%s,:]", at)
  local first = json:sub(at, at)
  if first == '"' then return parse_string(json, at + 1) end
  if first ~= "[" and first ~= "{" then
    local word = json:match("^[%w.+-]+", at)
    local number = tonumber(word)
    -- A whole number that Lua would round stays a string, with all its digits.
    if word:find("^-?%d+$") and #word > 14 and tostring(number) ~= word then number = word end
    return number or words[word], at + #word
  end
  local items, count = {}, 0
  at = at + 1
  while not json:find("^%s*[%]}]", at) do
    count = count + 1
    local key = count
    if first == "{" then key, at = parse(json, at) end
    items[key], at = parse(json, at)
  end
  return items, json:find("[%]}]", at) + 1
end

_braidrun = {}
local large, later, count = {}, {}, 0
local file = assert(io.open(os.getenv("BRAIDRUN_BUNDLE"), "rb"))
for line in file:lines() do
  local kind, name, text = line:match("(%a+) (%d+) (%d+)")
  name = file:read(tonumber(name)) or ""
  text = file:read(tonumber(text)) or ""
  if kind == "text" then
    _braidrun[count], count = text, count + 1
  elseif kind == "json" then
    _braidrun[count], count = parse(text, 1), count + 1
  elseif kind == "env" then
    large[name] = text
  elseif kind == "later" then
    later[name] = text
  elseif kind == "home" then
    package.path = package.path .. ";" .. text .. "/?.lua"
  end
end
file:close()

local getenv = os.getenv
function os.getenv(name)
  if later[name] and not large[name] then
    local value = assert(io.open(later[name], "rb"))
    large[name] = value:read("*a")
    value:close()
  end
  return large[name] or getenv(name)
end
