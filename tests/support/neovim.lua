-- Drives real nvim-dap with the printed configuration: nvim --headless --clean -l neovim.lua PLUGIN SCENARIO_JSON
vim.opt.runtimepath:append(vim.env.NVIM_DAP)
dofile(arg[1])
local dap, scenario = require("dap"), vim.json.decode(arg[2])

local function wait(what, condition)
  assert(vim.wait(60000, condition, 20), "timed out waiting for " .. what)
end

local function after_stop(action)
  local before = dap.session() and dap.session().current_frame
  action()
  wait("a stop", function()
    local session = dap.session()
    return session and session.stopped_thread_id and session.current_frame and session.current_frame ~= before
  end)
  return dap.session().current_frame
end

local function console(text)
  dap.repl.execute(text)
  local last
  wait("the console", function()
    for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
      if vim.bo[buffer].filetype == "dap-repl" then
        last = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n"):match("\n(%d+)\n[^\n]*$")
      end
    end
    return last
  end)
  return last
end

local function floating(action)
  local windows = #vim.api.nvim_list_wins()
  action()
  wait("a floating window", function() return #vim.api.nvim_list_wins() > windows end)
  return vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(vim.api.nvim_list_wins()[windows + 1]), 0, -1, false)
end

local seen = {}
vim.cmd.edit(scenario.file)
vim.api.nvim_win_set_cursor(0, { scenario.line, 0 })
dap.toggle_breakpoint()
if scenario.check then
  vim.fn.input = function() return scenario.config.program end
  seen.line = after_stop(function() vim.cmd.CudaCheck(scenario.check) end).line
  seen.checks = dap.session().config.checks
else
  seen.line = after_stop(function() dap.run(scenario.config) end).line
end
if scenario.array then
  seen.array = vim.list_slice(floating(function() vim.cmd.CudaArray(scenario.array) end), 1, 4)
end
if scenario.focus then
  after_stop(function() dap.repl.execute("cuda block 1,1,0 thread 0,0,0") end)
  after_stop(function() vim.cmd.CudaFocus(scenario.focus) end)
  local session = dap.session()
  seen.thread = session.threads[session.stopped_thread_id].name
  seen.lanes = floating(function() vim.cmd.CudaLanes("i") end)[1]
end
if scenario.step then
  dap.clear_breakpoints()
  seen.stepped_to = after_stop(dap.step_over).line
end
seen.value = console(scenario.expression)
dap.terminate()
wait("the end", function() return not dap.session() end)
io.stdout:write(vim.json.encode(seen))
