[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("Framelock.Editor")]
