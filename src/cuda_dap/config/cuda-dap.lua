-- cuda-dap for nvim-dap. Save this as ~/.config/nvim/plugin/cuda-dap.lua.
local command = { "cuda-dap" }
local dap = require("dap")

dap.adapters["cuda-dap"] = {
  type = "executable",
  command = command[1],
  args = vim.list_slice(command, 2),
  options = { initialize_timeout_sec = 30 }, -- A large dump takes longer than nvim-dap's 4 s to open.
}

local function ask(prompt)
  return function()
    local path = vim.fn.input(prompt, vim.fn.getcwd() .. "/", "file")
    return path ~= "" and path or dap.ABORT
  end
end

local function add(filetypes, configuration)
  configuration.type = "cuda-dap"
  for _, filetype in ipairs(filetypes) do
    dap.configurations[filetype] = dap.configurations[filetype] or {}
    table.insert(dap.configurations[filetype], configuration)
  end
end

local native = { "cuda", "cpp", "c" }
add(native, { name = "CUDA: Launch", request = "launch", program = ask("Program: "), cwd = "${workspaceFolder}" })
add(native, { name = "CUDA: Attach", request = "attach", processId = require("dap.utils").pick_process })
add(native, { name = "CUDA: Open a core dump", request = "attach", coreFile = ask("Dump: ") })
add({ "python" }, { name = "CUDA: Launch Python", request = "launch", program = "${file}", cwd = "${workspaceFolder}" })

local function request(name, arguments, done)
  local session = dap.session()
  if not (session and session.current_frame) then
    return vim.notify("cuda-dap: the program is not stopped", vim.log.levels.WARN)
  end
  arguments.frameId = session.current_frame.id
  session:request(name, arguments, function(failure, body)
    if failure then
      return vim.notify("cuda-dap: " .. tostring(failure), vim.log.levels.ERROR)
    end
    done(session, body)
  end)
end

local function evaluate(expression, context, done)
  request("evaluate", { expression = expression, context = context }, done)
end

local function expression_of(call)
  return call.args ~= "" and call.args or vim.fn.expand("<cexpr>")
end

-- nvim-dap steps the thread that stopped, not the one that you look at, so the focus must move in the adapter.
vim.api.nvim_create_user_command("CudaFocus", function(call)
  evaluate("`cuda " .. call.args, "repl", function(_, body)
    vim.notify(vim.split(body.result, "\n")[1])
  end)
end, { nargs = "+", desc = "Move the GPU focus, as in :CudaFocus block 1,1,0 thread 5,2,0" })

vim.api.nvim_create_user_command("CudaLanes", function(call)
  local expression = expression_of(call)
  evaluate("$lanes(" .. expression .. ")", "watch", function(session, summary)
    session:request("variables", { variablesReference = summary.variablesReference }, function(_, body)
      local lines = { expression .. " = " .. summary.result }
      for _, lane in ipairs(body and body.variables or {}) do
        table.insert(lines, string.format("%5s %s", lane.name, lane.value))
      end
      vim.lsp.util.open_floating_preview(lines, "", { border = "single" })
    end)
  end)
end, { nargs = "?", desc = "Show an expression in every lane of the warp" })

local checks = { "nan", "inf", "writes", "memory", "race", "uninitialized", "sync", "leaks" }

vim.api.nvim_create_user_command("CudaCheck", function(call)
  local file = vim.api.nvim_buf_get_name(0)
  local name = "CUDA: Check " .. call.args
  local program = file:match("%.py$") and file or ask("Program: ")
  dap.run({ name = name, type = "cuda-dap", request = "launch", program = program, checks = call.fargs })
end, {
  nargs = "+",
  desc = "Debug with checks, as in :CudaCheck nan",
  complete = function(start)
    return vim.tbl_filter(function(check) return vim.startswith(check, start) end, checks)
  end,
})

local TABLE_ROWS, TABLE_COLUMNS = 16, 8

local function index_text(index)
  return "[" .. table.concat(index, "][") .. "]"
end

-- NaN and the infinities come as words.
local function number_text(value)
  return type(value) == "number" and string.format("%.6g", value) or value or "?"
end

local function summary_lines(expression, array)
  local found, differences = array.statistics, array.differences
  local lines = { string.format("%s: %s, %s", expression, array.type, table.concat(array.shape, " x ")) }
  local function add(is_true, describe)
    if is_true then table.insert(lines, describe()) end
  end
  add(found.minimum, function()
    return ("min %s, max %s, mean %s"):format(number_text(found.minimum), number_text(found.maximum), number_text(found.mean))
  end)
  add(found.firstNan, function() return ("%d NaN, first at %s"):format(found.nanCount, index_text(found.firstNan)) end)
  add(found.firstInfinity, function() return ("%d inf, first at %s"):format(found.infinityCount, index_text(found.firstInfinity)) end)
  add(differences, function()
    return differences.first and ("%d differ, first at %s"):format(differences.count, index_text(differences.first)) or "none differs"
  end)
  add(found.unreadable, function() return ("That covers %d elements. %s"):format(found.count, found.unreadable) end)
  return lines
end

-- Each line starts with the index of its first element.
local function table_lines(window)
  local axes, lines = #window.shape, {}
  local width = axes > 1 and window.count[axes] or TABLE_COLUMNS
  for first = 0, #window.values - 1, width do
    local index, axis = vim.deepcopy(window.start), math.max(axes - 1, 1)
    index[axis] = index[axis] + (axes > 1 and first / width or first)
    local line = string.format("%14s", index_text(index))
    for at = first + 1, math.min(first + width, #window.values) do
      line = line .. string.format(" %12s", number_text(window.values[at]))
    end
    table.insert(lines, line)
  end
  return lines
end

vim.api.nvim_create_user_command("CudaArray", function(call)
  local expression = expression_of(call)
  request("cuda/array", { expression = expression }, function(_, array)
    local found, axes, start, count = array.statistics, #array.shape, {}, {}
    local odd = array.differences and array.differences.first or found.firstNan or found.firstInfinity or {}
    for axis = 1, axes do
      start[axis], count[axis] = odd[axis] or 0, axis == axes - 1 and TABLE_ROWS or 1
    end
    count[axes] = axes > 1 and TABLE_COLUMNS or TABLE_ROWS * TABLE_COLUMNS
    request("cuda/array", { expression = expression, start = start, count = count, statistics = false }, function(_, window)
      local lines = vim.list_extend(summary_lines(expression, array), table_lines(window))
      vim.lsp.util.open_floating_preview(lines, "", { border = "single", wrap = false })
    end)
  end)
end, { nargs = "?", desc = "Show an array's statistics, and its values from the first NaN or difference on" })
