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

local function evaluate(expression, context, done)
  local session = dap.session()
  if not (session and session.current_frame) then
    return vim.notify("cuda-dap: the program is not stopped", vim.log.levels.WARN)
  end
  local arguments = { expression = expression, context = context, frameId = session.current_frame.id }
  session:request("evaluate", arguments, function(failure, body)
    if failure then
      return vim.notify("cuda-dap: " .. tostring(failure), vim.log.levels.ERROR)
    end
    done(session, body)
  end)
end

-- nvim-dap steps the thread that stopped, not the one that you look at, so the focus must move in the adapter.
vim.api.nvim_create_user_command("CudaFocus", function(call)
  evaluate("`cuda " .. call.args, "repl", function(_, body)
    vim.notify(vim.split(body.result, "\n")[1])
  end)
end, { nargs = "+", desc = "Move the GPU focus, as in :CudaFocus block 1,1,0 thread 5,2,0" })

vim.api.nvim_create_user_command("CudaLanes", function(call)
  local expression = call.args ~= "" and call.args or vim.fn.expand("<cexpr>")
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
