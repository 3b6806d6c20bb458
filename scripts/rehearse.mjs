// Starts and stops a throwaway cluster, and saves the bytecode of the functions that this called. The bytecode of all
// the others would take longer to load than they take to compile when they are needed.
import { compileProgram, runProgram, saveBytecode } from "../dist/precompiled.js";

const script = compileProgram();
process.argv.push("run", "--runtime", "simulated", "--", process.execPath, "--version");
await runProgram(script);
saveBytecode(script);
